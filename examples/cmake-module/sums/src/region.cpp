#include <omp.h>

#include "square.h"
#include "sums.h"

int sum_of_squares(int count) {
    int sum = 0, on_host = 1;
#pragma omp target map(tofrom : sum, on_host)
    {
        on_host = omp_is_initial_device();
        for (int x = 1; x <= count; x++) sum += square(x);
    }
    return on_host ? -1 : sum;
}
