// Managed variables and dynamic parallelism, which clang lacks for CUDA.
#include "cases.h"

extern __managed__ int far_managed;
__managed__ int near_managed = 4;
__global__ void exchange(int *out, int x) { *out = far_managed += near_managed * x; }

CASE(managed_variables) {
    EXPECT(RESULT(exchange, 1), 7);
    near_managed = 10;
    EXPECT(RESULT(exchange, 2), 27);
    EXPECT(far_managed, 27);
}

__global__ void child(int *out);
__global__ void parent(int *out, int threads) {
    *out = 0;
    child<<<1, threads>>>(out);
}

CASE(dynamic_parallelism) { EXPECT(RESULT(parent, 10), 45); }
