// Kernels from an earlier compile beside one from a later, in which gpu-check has changed the factor to 3.
#include "language/cases.h"

__device__ int by_factor(int x) { return 3 * x; }

__global__ void edited(int *out, int x) { *out = by_factor(x); }

template <int STEP> __global__ void kept(int *out, int x) {
    __shared__ int total;
    total = x;
#pragma unroll
    for (int i = 0; i < 300; ++i) atomicAdd(&total, STEP);
    *out = total;
}

CASE(rebuilt_by_kernel) {
    EXPECT(RESULT(edited, 5), 15);
    EXPECT(RESULT(kept<1>, 5), 305);
    EXPECT(RESULT(kept<2>, 5), 605);
}
