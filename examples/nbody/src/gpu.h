#pragma once

// The two runtimes differ only in their prefix.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

#include "gravity.h"

// The acceleration that `other` gives to a body at `position`, with G = 1.
__device__ Vec pull(Vec position, const Body &other);
