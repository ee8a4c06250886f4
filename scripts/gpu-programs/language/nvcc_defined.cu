// Everything that nvcc_only.cu uses.
__managed__ int far_managed = 3;

__global__ void child(int *out) { atomicAdd(out, threadIdx.x); }
