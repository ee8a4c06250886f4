// Device code that a region in another file calls.
#include "heat.h"

double stencil(const double *rod, int i, double rate) {
    return rod[i] + rate * (rod[i - 1] - 2 * rod[i] + rod[i + 1]);
}
