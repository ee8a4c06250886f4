#pragma once

#if defined(__HIP__)
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#elif defined(__CUDACC__)
#define GPU(name) cuda##name
#else
#define __device__
#endif

__device__ double term(int n);
#ifdef _OPENMP
#pragma omp declare target(term)
#endif
