#ifdef __HIP__
#include <hip/hip_runtime.h>
#define GPU(name) hip##name
#else
#include <cuda_runtime.h>
#define GPU(name) cuda##name
#endif

#include "collatz.h"

__global__ void survey_kernel(unsigned *steps, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) steps[i] = collatz_steps(i + 1);
}

extern "C" const char *survey(unsigned *steps, unsigned count) {
    unsigned *device;
    GPU(Error_t) status = GPU(Malloc)(&device, count * sizeof *steps);
    if (status != GPU(Success)) return GPU(GetErrorString)(status);

    survey_kernel<<<(count + 63) / 64, 64>>>(device, count);
    status = GPU(GetLastError)();
    if (status == GPU(Success)) status = GPU(Memcpy)(steps, device, count * sizeof *steps, GPU(MemcpyDeviceToHost));
    (void)GPU(Free)(device);
    return status == GPU(Success) ? nullptr : GPU(GetErrorString)(status);
}
