// The language inside one file. twin.cu gives the private names here other meanings.
#include <string.h>
#include <unistd.h>

#include "cases.h"

__device__ int total = 5;
__constant__ int step = 1;
__global__ void accumulate(int *out, int x) { *out = total += step * x; }

CASE(variables) {
    EXPECT(RESULT(accumulate, 2), 7);
    WRITE(total, 100);
    WRITE(step, 10);
    EXPECT(RESULT(accumulate, 2), 120);
    EXPECT_VARIABLE(total, 120);
}

static __device__ int own = 10;
// With relocatable device code, clang leaves `own` undefined if a kernel uses it before the host does.
static void expect_own(int wanted) { EXPECT_VARIABLE(own, wanted); }
static __global__ void static_kernel(int *out, int x) { *out = own += x; }
namespace {
__global__ void anonymous_kernel(int *out, int x) { *out = 1000 + x; }
}

CASE(private_names) {
    EXPECT(RESULT(static_kernel, 1), 11);
    expect_own(11);
    EXPECT(RESULT(anonymous_kernel, 1), 1001);
}

CASE(templates) {
    EXPECT(RESULT(times<3>, 5), 15);
    EXPECT(RESULT(times<4>, 5), 20);
}

struct Counter {
    __device__ virtual int next(int x) const { return x + 1; }
};
struct Skipper : Counter {
    __device__ int next(int x) const override { return x + 2; }
};

// The volatile pointers keep the calls indirect.
__global__ void dispatch(int *out, int x) {
    Counter counter;
    Skipper skipper;
    const Counter *volatile chosen = x % 2 ? &skipper : &counter;
    *out = chosen->next(x);
}

__device__ int negated(int x) { return -x; }
__device__ int squared(int x) { return x * x; }
__device__ int (*volatile operations[2])(int) = {negated, squared};
__global__ void operate(int *out, int x) { *out = operations[x % 2](x); }

CASE(indirect_calls) {
    EXPECT(RESULT(dispatch, 10), 11);
    EXPECT(RESULT(dispatch, 11), 13);
    EXPECT(RESULT(operate, 6), -6);
    EXPECT(RESULT(operate, 7), 49);
}

__global__ void speak(int *out, int x) {
    printf("%s says %d\n", "device", x);
    *out = x;
}

CASE(device_printf) {
    FILE *capture = tmpfile();
    int terminal = dup(STDOUT_FILENO);
    if (!capture || terminal < 0) perror("capturing the output"), exit(1);
    dup2(fileno(capture), STDOUT_FILENO);
    EXPECT(RESULT(speak, 42), 42);
    fflush(stdout);
    dup2(terminal, STDOUT_FILENO);

    char line[64];
    rewind(capture);
    EXPECT(fgets(line, sizeof line, capture) && !strcmp(line, "device says 42\n"), true);
}
