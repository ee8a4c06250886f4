#include <cuda_runtime.h>

#include "saxpy.h"

__global__ void step(int count, float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] += a * x[i];
}

bool saxpy(int count, float a, const float *x, float *y) {
    size_t bytes = count * sizeof(float);
    float *both;
    if (cudaMalloc(&both, 2 * bytes) != cudaSuccess) return false;
    bool ok = cudaMemcpy(both, x, bytes, cudaMemcpyHostToDevice) == cudaSuccess &&
              cudaMemcpy(both + count, y, bytes, cudaMemcpyHostToDevice) == cudaSuccess;
    if (ok) step<<<(count + 255) / 256, 256>>>(count, a, both, both + count);
    ok = ok && cudaGetLastError() == cudaSuccess &&
         cudaMemcpy(y, both + count, bytes, cudaMemcpyDeviceToHost) == cudaSuccess;
    return cudaFree(both) == cudaSuccess && ok;
}
