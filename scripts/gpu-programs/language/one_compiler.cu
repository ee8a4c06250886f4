// What works across files only if one compiler builds both: nvcc and clang differ in where they put vtables,
// and in how they name the host stub of a kernel.
#include "cases.h"
#include "defined.h"

__global__ void measure(int *out, int x) { *out = x % 2 ? far_area(Shape(), x) : far_area(Triangle(), x); }

CASE(virtual_functions) {
    EXPECT(RESULT(measure, 5), 25);
    EXPECT(RESULT(measure, 6), 18);
}

CASE(kernel_of_another_file) {
    WRITE(far_total, 5);
    EXPECT(RESULT(far_kernel, 100), 105);
}
