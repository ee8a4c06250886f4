#include <omp.h>
#include <stddef.h>

#include "saxpy.h"

const char *find_device(void) {
    return omp_get_num_devices() > 0 ? NULL : "the program has code for none of this machine's";
}

const char *saxpy(int n, float a, const float *x, float *y) {
#pragma omp target teams distribute parallel for map(to : x[0 : n]) map(tofrom : y[0 : n])
    for (int i = 0; i < n; i++) y[i] = a * x[i] + y[i];
    return NULL;
}
