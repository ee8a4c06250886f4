// Leapfrog integration: half a drift, a kick, half a drift.
#include "gpu.h"

extern "C" __global__ void kick(Body *bodies, int count, double dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    for (int other = 0; other < count; other++) {
        if (other == i) continue;
        Vec acceleration = pull(bodies[i].position, bodies[other]);
        bodies[i].velocity.x += acceleration.x * dt;
        bodies[i].velocity.y += acceleration.y * dt;
    }
}

extern "C" __global__ void drift(Body *bodies, int count, double dt) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    bodies[i].position.x += bodies[i].velocity.x * dt;
    bodies[i].position.y += bodies[i].velocity.y * dt;
}

static const char *message(GPU(Error_t) status) {
    return status == GPU(Success) ? nullptr : GPU(GetErrorString)(status);
}

const char *find_gpu() {
    int count = 0;
    if (const char *error = message(GPU(GetDeviceCount)(&count))) return error;
    return count > 0 ? nullptr : "the runtime lists no device";
}

const char *simulate(Body *bodies, int count, int steps, double dt) {
    const size_t bytes = count * sizeof(Body);
    const int threads = 64, blocks = (count + threads - 1) / threads;
    Body *device;
    if (const char *error = message(GPU(Malloc)(&device, bytes))) return error;

    const char *error = message(GPU(Memcpy)(device, bodies, bytes, GPU(MemcpyHostToDevice)));
    for (int step = 0; step < steps && !error; step++) {
        drift<<<blocks, threads>>>(device, count, dt / 2);
        kick<<<blocks, threads>>>(device, count, dt);
        drift<<<blocks, threads>>>(device, count, dt / 2);
        error = message(GPU(GetLastError)());
    }
    if (!error) error = message(GPU(Memcpy)(bodies, device, bytes, GPU(MemcpyDeviceToHost)));

    const char *freeing = message(GPU(Free)(device));
    return error ? error : freeing;
}
