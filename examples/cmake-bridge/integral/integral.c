#include <omp.h>

// The area under 4 / (1 + x²) from 0 to 1.
double integral(int *on_device) {
    double sum = 0;
#pragma omp target map(tofrom : sum) map(from : on_device[:1])
    {
        *on_device = !omp_is_initial_device();
#pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < SLICES; i++) {
            double x = (i + 0.5) / SLICES;
            sum += 4 / (1 + x * x);
        }
    }
    return sum / SLICES;
}
