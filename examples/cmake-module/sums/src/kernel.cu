// The two runtimes differ only in their prefix.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

#include "square.h"
#include "sums.h"

extern "C" __global__ void add_squares(int *sum, int count) {
    *sum = 0;
    for (int x = 1; x <= count; x++) *sum += square(x);
}

int sum_of_squares(int count) {
    int sum, *device;
    if (GPU(Malloc)(&device, sizeof sum) != GPU(Success)) return -1;
    add_squares<<<1, 1>>>(device, count);
    bool ran = GPU(GetLastError)() == GPU(Success) &&
               GPU(Memcpy)(&sum, device, sizeof sum, GPU(MemcpyDeviceToHost)) == GPU(Success);
    return GPU(Free)(device) == GPU(Success) && ran ? sum : -1;
}
