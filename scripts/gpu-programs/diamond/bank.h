#pragma once

extern __device__ int balance;
__device__ int book(int amount);

__device__ int earn(int amount);
__global__ void spend(int *out, int amount);
