/* Stands in for the CUDA and HIP runtimes, and records what a program registers and launches.
 * In the directory $RECORDER_DIR, `log` gets a line for each call and `N.image` each image. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Version 2 is nvcc's linked form, whose `parts` are the relocatable fatbinaries for the driver. */
typedef struct { uint32_t magic, version; const char *image; const char *const *parts; } Wrapper;

static void *handles[256];
static int handle_count, part_count;

static FILE *create(const char *name, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("RECORDER_DIR"), name);
    FILE *file = fopen(path, mode);
    if (!file) abort();
    return file;
}

static void record(const char *format, ...) {
    FILE *log = create("log", "a");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fclose(log);
}

static uint64_t number(const char *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static size_t size_of(const char *image) {
    if (memcmp(image, "\x50\xed\x55\xba", 4) == 0) return 16 + number(image + 8);
    if (memcmp(image, "__CLANG_OFFLOAD_BUNDLE__", 24) != 0) abort();
    size_t size = 0;
    const char *entry = image + 32;
    for (uint64_t left = number(image + 24); left > 0; left--, entry += 24 + number(entry + 16)) {
        size_t end = number(entry) + number(entry + 8);
        if (end > size) size = end;
    }
    return size;
}

static void save(const char *image, int index, const char *extension) {
    char name[32];
    snprintf(name, sizeof name, "%d.%s", index, extension);
    FILE *file = create(name, "wb");
    fwrite(image, 1, size_of(image), file);
    fclose(file);
}

static void **add_image(const Wrapper *wrapper, uint32_t magic) {
    if (wrapper->magic != magic || handle_count == 256) abort();
    save(wrapper->image, handle_count, "image");
    record("image %d\n", handle_count);
    for (int at = 0; wrapper->version == 2 && wrapper->parts[at]; at++) {
        save(wrapper->parts[at], part_count, "part");
        record("part %d\n", part_count++);
    }
    return &handles[handle_count++];
}

static int index_of(void **handle) {
    if (handle < handles || handle >= handles + handle_count) abort();
    return (int)(handle - handles);
}

static void add(const char *kind, void **handle, const void *host, const char *name) {
    record("%s %d %p %s\n", kind, index_of(handle), host, name);
}

static int launch(const void *host) {
    record("launch %p\n", host);
    return 0;
}

/* Trailing arguments that are of no interest are left out, which the C calling convention allows. */
#define RUNTIME(api, magic)                                                                             \
    void **__##api##RegisterFatBinary(const Wrapper *wrapper) { return add_image(wrapper, magic); }     \
    void __##api##UnregisterFatBinary(void **handle) { record("unregister %d\n", index_of(handle)); }   \
    void __##api##RegisterFunction(void **handle, const void *host, char *device, const char *name) {   \
        add("kernel", handle, host, name);                                                              \
    }                                                                                                   \
    void __##api##RegisterVar(void **handle, const void *host, char *device, const char *name) {        \
        add("variable", handle, host, name);                                                            \
    }                                                                                                   \
    void __##api##RegisterManagedVar(void **handle, const void *host, char *device, const char *name) { \
        add("managed", handle, host, name);                                                             \
    }                                                                                                   \
    void __##api##RegisterSurface(void) { abort(); }                                                    \
    void __##api##RegisterTexture(void) { abort(); }                                                    \
    int __##api##PushCallConfiguration(void) { return 0; }                                              \
    int __##api##PopCallConfiguration(void) { return 0; }                                               \
    int api##LaunchKernel(const void *host) { return launch(host); }

RUNTIME(cuda, 0x466243b1)
RUNTIME(hip, 0x48495046)

void __cudaRegisterFatBinaryEnd(void **handle) { record("end %d\n", index_of(handle)); }
char __cudaInitModule(void **handle) { return 1; }
int __cudaLaunchKernel(const void *kernel) { return launch(kernel); }

int __cudaGetKernel(const void **kernel, const void *host) {
    *kernel = host;
    return 0;
}
