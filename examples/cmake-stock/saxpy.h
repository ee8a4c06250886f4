#pragma once

// y += a * x. False if no device could do it.
bool saxpy(int count, float a, const float *x, float *y);
