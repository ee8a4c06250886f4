#include <cmath>
#include <cstdio>

#include "gravity.h"

int main() {
    if (const char *reason = find_gpu()) {
        std::fprintf(stderr, "nbody: no GPU to run on (%s)\n", reason);
        return 77; // what test harnesses read as "could not run"
    }

    // Equal masses on a unit ring circle at a known speed. After half a turn each is opposite its start.
    const int count = 4, steps = 2000;
    const double pi = std::acos(-1.0);
    double inward = 0;
    for (int k = 1; k < count; k++) inward += 0.25 / std::sin(pi * k / count);
    const double speed = std::sqrt(inward);

    Body start[count], bodies[count];
    for (int i = 0; i < count; i++) {
        double x = std::cos(2 * pi * i / count), y = std::sin(2 * pi * i / count);
        bodies[i] = start[i] = {{x, y}, {-y * speed, x * speed}, 1};
    }
    if (const char *error = simulate(bodies, count, steps, pi / speed / steps)) {
        std::fprintf(stderr, "nbody: %s\n", error);
        return 1;
    }

    for (int i = 0; i < count; i++) {
        Vec from = start[i].position, to = bodies[i].position;
        double miss = std::hypot(from.x + to.x, from.y + to.y);
        if (!(miss < 1e-4)) {
            std::fprintf(stderr, "nbody: body %d is %g from where it should be\n", i, miss);
            return 1;
        }
    }
    std::printf("nbody: ok, %d bodies made half a turn in %d steps\n", count, steps);
}
