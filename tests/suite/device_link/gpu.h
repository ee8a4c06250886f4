// Lets one source serve CUDA, HIP and OpenMP. KERNEL(f, value) defines `int f(int x)`, which computes
// `value` on the device. Only OpenMP's host device gives a result; the other launches are recorded.
#pragma once
#ifdef _OPENMP
#include <omp.h>
#define DEVICE(...) _Pragma("omp declare target") __VA_ARGS__ _Pragma("omp end declare target")
#define KERNEL(name, value)                                                                   \
    extern "C" int name(int x) {                                                              \
        int out = -1;                                                                         \
        _Pragma("omp target map(from : out)") out = omp_is_initial_device() ? -1 : (value);   \
        return out;                                                                           \
    }
#else
#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif
#define DEVICE(...) __device__ __VA_ARGS__
#define KERNEL(name, value)                                                                   \
    __global__ void name##_kernel(int *out, int x) { *out = (value); }                        \
    extern "C" int name(int x) {                                                              \
        name##_kernel<<<1, 1>>>(nullptr, x);                                                  \
        return 0;                                                                             \
    }
#endif
