#include <math.h>
#include <stdio.h>

#include "heat.h"

enum { CELLS = 65, STEPS = 100 };

int main(void) {
    const double rate = 0.25, angle = acos(-1.0) / (CELLS - 1);
    double rod[CELLS];
    for (int i = 0; i < CELLS; i++) rod[i] = sin(angle * i);

    long on_device = diffuse(rod, CELLS, STEPS, rate);

    // Half a sine wave keeps its shape, and shrinks by a known factor at each step.
    double decay = pow(1 - 2 * rate * (1 - cos(angle)), STEPS);
    for (int i = 0; i < CELLS; i++) {
        double exact = decay * sin(angle * i);
        if (!(fabs(rod[i] - exact) < 1e-12)) {
            fprintf(stderr, "heat: cell %d is %.15f, and should be %.15f\n", i, rod[i], exact);
            return 1;
        }
    }
    // With no device that it was built for, OpenMP quietly runs a region as host code.
    if (on_device != (long)STEPS * (CELLS - 2)) {
        fprintf(stderr, "heat: the regions fell back to the host; build with --arch host or --arch native\n");
        return 1;
    }
    printf("heat: ok, %ld updates ran on a device, and the peak fell to %.6f\n", on_device, rod[CELLS / 2]);
}
