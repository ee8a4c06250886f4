# A project that knows nothing of offcc. It builds a program for each model that the toolchain has:
#
#   offcc export toolchain -o build/toolchain.cmake
#   cmake -B build --toolchain build/toolchain.cmake && cmake --build build && build/saxpy-openmp
cmake_minimum_required(VERSION 3.25)
project(saxpy LANGUAGES CXX)
include(CheckLanguage)

check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(saxpy-cuda main.cpp saxpy.cu)
endif()

check_language(HIP)
if(CMAKE_HIP_COMPILER)
  enable_language(HIP)
  add_executable(saxpy-hip main.cpp saxpy.hip)
endif()

find_package(OpenMP)
if(OpenMP_CXX_FOUND)
  add_executable(saxpy-openmp main.cpp saxpy.cpp)
  target_link_libraries(saxpy-openmp PRIVATE OpenMP::OpenMP_CXX)
endif()
