#pragma once

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define COLLATZ_DEVICE __device__
#else
#define COLLATZ_DEVICE
#endif

// How many steps of "halve if even, else triple and add one" take `start` to 1.
COLLATZ_DEVICE unsigned collatz_steps(unsigned start);

#ifdef _OPENMP
#pragma omp declare target(collatz_steps)
#endif
