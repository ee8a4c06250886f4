namespace SIDE {
__device__ int factor = FACTOR;
__device__ int scale(int x) { return factor * x; }
}
