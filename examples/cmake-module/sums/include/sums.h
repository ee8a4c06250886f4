#pragma once

// The sum of the squares of 1 to `count`, worked out on a device. Negative if there is none to run on.
int sum_of_squares(int count);
