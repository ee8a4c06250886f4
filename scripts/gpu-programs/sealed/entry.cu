// Built once per library, with SIDE as its name. Both have a `kernel`, and each must get its own.
#include "../check.h"

namespace SIDE {
__device__ int scale(int x);
}

#ifdef NESTED
static __global__ void child(int *out, int x) { *out = SIDE::scale(x); }
static __global__ void kernel(int *out, int x) { child<<<1, 1>>>(out, x); }
#else
static __global__ void kernel(int *out, int x) { *out = SIDE::scale(x); }
#endif

#define PASTE(side) side##_scale
#define ENTRY(side) PASTE(side)

extern "C" int ENTRY(SIDE)(int x) { return RESULT(kernel, x); }
