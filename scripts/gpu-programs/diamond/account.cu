#include "bank.h"

__device__ int balance = 100;
__device__ int book(int amount) { return balance += amount; }
