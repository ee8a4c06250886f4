#pragma once

#ifdef _OPENMP
int square(int x);
#pragma omp declare target(square)
#define DEVICE
#else
#define DEVICE __attribute__((device))
DEVICE int square(int x);
#endif
