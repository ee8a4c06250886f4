# In each library, the device code of one file calls that of another.

# Device LTO by clang, with PTX for newer GPUs. The linked code is in build/temps/sums-cuda/.
offcc_add_library(sums-cuda
  SOURCES src/kernel.cu src/square.cpp
  INCLUDE include
  MODEL cuda COMPILER clang ARCH sm_80 LTO SAVE_TEMPS)

# HIP's RDC in a static library that any linker can use.
offcc_add_library(sums-hip
  SOURCES src/kernel.cu src/square.cpp
  INCLUDE include
  MODEL hip ARCH gfx90a RDC)

offcc_add_library(sums-openmp
  SOURCES src/region.cpp src/square.cpp
  INCLUDE include
  MODEL openmp ARCH host)
