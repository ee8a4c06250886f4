#pragma once

extern __device__ int far_total;
extern __constant__ int far_step;
extern __device__ int (*far_pointer)(int);

__device__ int far_cube(int x);
__global__ void far_kernel(int *out, int x);
template <typename T> __device__ T far_twice(T x);

struct Shape {
    __device__ virtual int area(int side) const;
};
struct Triangle : Shape {
    __device__ int area(int side) const override;
};
__device__ int far_area(const Shape &shape, int side);
