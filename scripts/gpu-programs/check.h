#pragma once

#include <stdio.h>
#include <stdlib.h>

inline int comparisons = 0, mismatches = 0;

#define EXPECT(got, wanted) expect(got, wanted, #got, __FILE__, __LINE__)

static inline void expect(int got, int wanted, const char *what, const char *file, int line) {
    comparisons++;
    if (got == wanted) return;
    mismatches++;
    fprintf(stderr, "%s:%d: %s is %d, and should be %d\n", file, line, what, got, wanted);
}

// The program's exit status. One that compared nothing has failed.
static inline int verdict() {
    printf("%d of %d results are right\n", comparisons - mismatches, comparisons);
    return comparisons == 0 || mismatches > 0;
}

#ifdef __CUDACC__

#define MUST(call) must(call, #call, __FILE__, __LINE__)
#define RESULT(kernel, input) result(kernel, input, #kernel, __FILE__, __LINE__)

static inline void must(cudaError_t status, const char *what, const char *file, int line) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s:%d: %s: %s (%s)\n", file, line, what, cudaGetErrorName(status), cudaGetErrorString(status));
    exit(1);
}

// What one thread of a kernel writes, or -1 if it writes nothing.
static inline int result(void (*kernel)(int *, int), int input, const char *name, const char *file, int line) {
    int *device, value;
    must(cudaMalloc(&device, sizeof value), name, file, line);
    must(cudaMemset(device, 0xff, sizeof value), name, file, line);
    kernel<<<1, 1>>>(device, input);
    must(cudaGetLastError(), name, file, line);
    must(cudaDeviceSynchronize(), name, file, line);
    must(cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost), name, file, line);
    must(cudaFree(device), name, file, line);
    return value;
}

#define WRITE(variable, value)                                        \
    do {                                                              \
        int written = value;                                          \
        MUST(cudaMemcpyToSymbol(variable, &written, sizeof written)); \
    } while (0)

#define EXPECT_VARIABLE(variable, wanted)                         \
    do {                                                          \
        int read = -1;                                            \
        MUST(cudaMemcpyFromSymbol(&read, variable, sizeof read)); \
        expect(read, wanted, #variable, __FILE__, __LINE__);      \
    } while (0)

#endif
