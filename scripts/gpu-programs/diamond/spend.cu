#include "bank.h"

__global__ void spend(int *out, int amount) { *out = book(-amount); }
