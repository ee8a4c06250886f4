#pragma once

// The sum of the first `count` terms, made on a device. Negative if there is none.
double sum_on_device(int count);
