#include <math.h>
#include <stdio.h>

#include "series.h"

int main() {
    const int count = 999;
    double total = sum_on_device(count);
    if (total < 0) {
        fprintf(stderr, "series: no device to run on\n");
        return 77; // what test harnesses read as "could not run"
    }
    // 1/(1*2) + 1/(2*3) + ... telescopes.
    if (!(fabs(total - count / (count + 1.0)) < 1e-12)) {
        fprintf(stderr, "series: the sum is %.15f\n", total);
        return 1;
    }
    printf("series: ok, %d terms add up to %.3f\n", count, total);
}
