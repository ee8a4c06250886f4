#include "series.h"
#include "term.h"

#ifdef GPU
__global__ void add_terms(double *total, int count) {
    int n = blockIdx.x * blockDim.x + threadIdx.x + 1;
    if (n <= count) atomicAdd(total, term(n));
}

double sum_on_device(int count) {
    double total = 0, *on_device;
    if (GPU(Malloc)(&on_device, sizeof total) != GPU(Success)) return -1;
    bool ok = GPU(Memset)(on_device, 0, sizeof total) == GPU(Success);
    add_terms<<<(count + 255) / 256, 256>>>(on_device, count);
    ok &= GPU(Memcpy)(&total, on_device, sizeof total, GPU(MemcpyDeviceToHost)) == GPU(Success);
    ok &= GPU(Free)(on_device) == GPU(Success);
    return ok ? total : -1;
}
#else
#include <omp.h>

double sum_on_device(int count) {
    double total = 0;
    int on_host = 0;
#pragma omp target teams distribute parallel for reduction(+ : total, on_host)
    for (int n = 1; n <= count; n++) {
        total += term(n);
        on_host += omp_is_initial_device();
    }
    return on_host ? -1 : total;
}
#endif
