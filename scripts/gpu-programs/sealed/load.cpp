#include <dlfcn.h>

#include "../check.h"

static void *found(void *handle) {
    if (!handle) fprintf(stderr, "%s\n", dlerror()), exit(1);
    return handle;
}

static int call(void *library, const char *name, int x) {
    return reinterpret_cast<int (*)(int)>(found(dlsym(library, name)))(x);
}

int main() {
    // The second round loads them again, with the symbols of the first open to the second.
    const int scopes[] = {RTLD_LOCAL, RTLD_GLOBAL};
    for (int scope : scopes) {
        void *left = found(dlopen("./libleft-plugin.so", RTLD_NOW | scope));
        EXPECT(call(left, "left_scale", 7), 14);
        void *right = found(dlopen("./libright-plugin.so", RTLD_NOW | scope));
        EXPECT(call(right, "right_scale", 7), 21);
        EXPECT(dlclose(left), 0);
        EXPECT(call(right, "right_scale", 8), 24);
        EXPECT(dlclose(right), 0);
    }
    return verdict();
}
