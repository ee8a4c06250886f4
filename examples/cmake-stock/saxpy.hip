#include <hip/hip_runtime.h>

#include "saxpy.h"

__global__ void step(int count, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] += a * x[i];
}

bool saxpy(int count, float a, const float *x, float *y) {
    size_t bytes = count * sizeof(float);
    float *both;
    if (hipMalloc(&both, 2 * bytes) != hipSuccess) return false;
    bool ok = hipMemcpy(both, x, bytes, hipMemcpyHostToDevice) == hipSuccess &&
              hipMemcpy(both + count, y, bytes, hipMemcpyHostToDevice) == hipSuccess;
    if (ok) step<<<(count + 255) / 256, 256>>>(count, a, both, both + count);
    ok = ok && hipGetLastError() == hipSuccess &&
         hipMemcpy(y, both + count, bytes, hipMemcpyDeviceToHost) == hipSuccess;
    return hipFree(both) == hipSuccess && ok;
}
