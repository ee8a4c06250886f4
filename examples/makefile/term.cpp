#include "term.h"

__device__ double term(int n) { return 1 / (n * (n + 1.0)); }
