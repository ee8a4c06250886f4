#include <omp.h>

#include "heat.h"

long diffuse(double *rod, int cells, int steps, double rate) {
    double next[cells];
    long on_device = 0;
#pragma omp target data map(tofrom : rod[0 : cells]) map(alloc : next[0 : cells])
    for (int step = 0; step < steps; step++) {
#pragma omp target teams distribute parallel for reduction(+ : on_device)
        for (int i = 1; i < cells - 1; i++) {
            next[i] = stencil(rod, i, rate);
            on_device += !omp_is_initial_device();
        }
#pragma omp target teams distribute parallel for
        for (int i = 1; i < cells - 1; i++) rod[i] = next[i];
    }
    return on_device;
}
