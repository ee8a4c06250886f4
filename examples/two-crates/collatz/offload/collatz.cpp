#include "collatz.h"

COLLATZ_DEVICE unsigned collatz_steps(unsigned start) {
    unsigned steps = 0;
    for (unsigned long long n = start; n > 1; n = n % 2 ? 3 * n + 1 : n / 2) steps++;
    return steps;
}
