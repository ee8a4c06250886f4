#include <cstdio>

#include "sums.h"

int main() {
    const int sum = sum_of_squares(10);
    if (sum < 0) {
        std::fprintf(stderr, "sum: no device to run on\n");
        return 77; // what test harnesses read as "could not run"
    }
    std::printf("sum: %d\n", sum);
    return sum != 385;
}
