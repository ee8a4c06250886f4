// The language across files, which needs a device link.
#include "cases.h"
#include "defined.h"

__global__ void call(int *out, int x) { *out = far_cube(x) + far_twice(x); }
__global__ void call_pointer(int *out, int x) { *out = far_pointer(x); }
__global__ void call_virtual(int *out, int x) { *out = x % 2 ? far_area(Shape(), x) : far_area(Triangle(), x); }

CASE(calls) {
    EXPECT(RESULT(call, 3), 33);
    EXPECT(RESULT(call_pointer, 4), 64);
    EXPECT(RESULT(call_virtual, 5), 25);
    EXPECT(RESULT(call_virtual, 6), 18);
}

__global__ void add_far(int *out, int x) { *out = far_total += far_step * x; }

CASE(variables) {
    EXPECT(RESULT(add_far, 1), 7);
    WRITE(far_step, 10);
    EXPECT(RESULT(add_far, 1), 17);
    EXPECT_VARIABLE(far_total, 17);
    EXPECT(RESULT(far_kernel, 100), 117);
}
