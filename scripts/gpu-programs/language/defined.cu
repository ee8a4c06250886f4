// Everything that across.cu and one_compiler.cu use.
#include "defined.h"

__device__ int far_total = 5;
__constant__ int far_step = 2;

__device__ int far_cube(int x) { return x * x * x; }
__device__ int (*far_pointer)(int) = far_cube;
__global__ void far_kernel(int *out, int x) { *out = far_total + x; }

template <typename T> __device__ T far_twice(T x) { return x + x; }
template __device__ int far_twice(int);

__device__ int Shape::area(int side) const { return side * side; }
__device__ int Triangle::area(int side) const { return side * side / 2; }
__device__ int far_area(const Shape &shape, int side) { return shape.area(side); }
