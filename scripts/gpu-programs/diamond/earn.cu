#include "bank.h"

__device__ int earn(int amount) { return book(amount); }
