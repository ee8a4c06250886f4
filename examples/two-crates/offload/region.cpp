#include <omp.h>

#include "collatz.h"

extern "C" const char *survey(unsigned *steps, unsigned count) {
    unsigned on_device = 0;
#pragma omp target teams distribute parallel for map(from : steps[0 : count]) reduction(+ : on_device)
    for (unsigned i = 0; i < count; i++) {
        steps[i] = collatz_steps(i + 1);
        on_device += !omp_is_initial_device();
    }
    return on_device == count ? nullptr : "the region fell back to the host";
}
