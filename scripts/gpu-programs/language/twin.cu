// The same private names and template instance as inside.cu.
#include "cases.h"

static __device__ int own = 20;
static void expect_own(int wanted) { EXPECT_VARIABLE(own, wanted); }
static __global__ void static_kernel(int *out, int x) { *out = own -= x; }
namespace {
__global__ void anonymous_kernel(int *out, int x) { *out = 2000 + x; }
}

CASE(private_names) {
    EXPECT(RESULT(static_kernel, 1), 19);
    expect_own(19);
    EXPECT(RESULT(anonymous_kernel, 1), 2001);
    EXPECT(RESULT(times<3>, 7), 21);
}
