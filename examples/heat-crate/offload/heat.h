#pragma once

// The temperature of cell `i` one step later.
#pragma omp begin declare target
double stencil(const double *rod, int i, double rate);
#pragma omp end declare target

// Advances a rod whose two ends keep their temperature.
// Returns how many cell updates ran on a device, as the code inside the region saw it.
long diffuse(double *rod, int cells, int steps, double rate);
