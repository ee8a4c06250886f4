#pragma once

struct Vec {
    double x, y;
};

struct Body {
    Vec position, velocity;
    double mass;
};

// Both return null on success, and otherwise the runtime's message.
const char *find_gpu();
const char *simulate(Body *bodies, int count, int steps, double dt);
