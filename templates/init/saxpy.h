#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Each gives null, or else what is wrong.
const char *find_device(void);
// y = a * x + y, on the device.
const char *saxpy(int n, float a, const float *x, float *y);

#ifdef __cplusplus
}
#endif
