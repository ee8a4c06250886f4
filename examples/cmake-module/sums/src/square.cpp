#include "square.h"

DEVICE int square(int x) { return x * x; }
