__device__ int scale(int x);

extern "C" __global__ void answer(int *out, int x) { *out = scale(x); }
