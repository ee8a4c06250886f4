// Runs the kernel `answer` of each image named. The driver is opened by hand, so that building needs no stub.
#include <dlfcn.h>

#include "../check.h"

static void *driver;

template <typename... Arguments> static int call(const char *name, Arguments... arguments) {
    void *function = dlsym(driver, name);
    if (!function) fprintf(stderr, "%s\n", dlerror()), exit(1);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

template <typename... Arguments> static void must(const char *name, Arguments... arguments) {
    if (int status = call(name, arguments...)) fprintf(stderr, "%s gave error %d\n", name, status), exit(1);
}

int main(int count, char **paths) {
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) return fprintf(stderr, "%s\n", dlerror()), 1;
    int device;
    void *context;
    must("cuInit", 0u);
    must("cuDeviceGet", &device, 0);
    must("cuDevicePrimaryCtxRetain", &context, device);
    must("cuCtxSetCurrent", context);

    for (int i = 1; i < count; i++) {
        const int NO_BINARY_FOR_GPU = 209;
        void *module, *kernel, *none = nullptr;
        int status = call("cuModuleLoad", &module, paths[i]);
        if (status) fprintf(stderr, "loading %s gave error %d\n", paths[i], status);
        // Of several cubins only one is for this GPU. If none is, nothing is compared, and that fails.
        if (status == NO_BINARY_FOR_GPU) continue;
        if (status) return 1;

        unsigned long long out;
        int input = 7, value = -1;
        void *parameters[] = {&out, &input};
        must("cuModuleGetFunction", &kernel, module, "answer");
        must("cuMemAlloc_v2", &out, sizeof value);
        must("cuMemcpyHtoD_v2", out, &value, sizeof value);
        must("cuLaunchKernel", kernel, 1u, 1u, 1u, 1u, 1u, 1u, 0u, none, parameters, none);
        must("cuMemcpyDtoH_v2", &value, out, sizeof value);
        EXPECT(value, 42);
    }
    return verdict();
}
