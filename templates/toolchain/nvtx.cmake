# CMake 3.25.1's FindCUDAToolkit fails on a toolkit without this library, which newer ones have dropped.
if(CMAKE_VERSION VERSION_LESS 3.26 AND NOT TARGET CUDA::nvToolsExt)
  add_library(CUDA::nvToolsExt INTERFACE IMPORTED)
endif()
