// The language across files, which needs a device link.
#include "cases.h"
#include "defined.h"

__global__ void call(int *out, int x) { *out = far_cube(x) + far_twice(x); }
__global__ void call_pointer(int *out, int x) { *out = far_pointer(x); }

CASE(calls) {
    EXPECT(RESULT(call, 3), 33);
    EXPECT(RESULT(call_pointer, 4), 64);
}

__global__ void add_far(int *out, int x) { *out = far_total += far_step * x; }

CASE(variables) {
    WRITE(far_total, 5);
    EXPECT(RESULT(add_far, 1), 7);
    WRITE(far_step, 10);
    EXPECT(RESULT(add_far, 1), 17);
    EXPECT_VARIABLE(far_total, 17);
}
