#include "gpu.h"

__device__ Vec pull(Vec position, const Body &other) {
    double dx = other.position.x - position.x, dy = other.position.y - position.y;
    double inverse = rsqrt(dx * dx + dy * dy);
    double scale = other.mass * inverse * inverse * inverse;
    return {dx * scale, dy * scale};
}
