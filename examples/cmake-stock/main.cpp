#include <cstdio>

#include "saxpy.h"

int main() {
    const float x[] = {1, 2, 3};
    float y[] = {10, 20, 30};
    if (!saxpy(3, 2, x, y)) {
        std::puts("saxpy: no device");
        return 0;
    }
    std::printf("saxpy: %g %g %g on a device\n", y[0], y[1], y[2]);
    return y[0] != 12 || y[1] != 24 || y[2] != 36;
}
