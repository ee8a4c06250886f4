#include "saxpy.h"

#include <omp.h>

bool saxpy(int count, float a, const float *x, float *y) {
    bool on_device = false;
#pragma omp target map(to : x[:count]) map(tofrom : y[:count], on_device)
    {
        on_device = !omp_is_initial_device();
#pragma omp parallel for
        for (int i = 0; i < count; i++) y[i] += a * x[i];
    }
    return on_device;
}
