#include "kernel.cu"
#include "scale.cu"
