# Device libraries that offcc builds, in programs that CMake links as plain C++.
#
#   offcc export cmake-module -o cmake/Offcc.cmake
#   cmake -B build && cmake --build build
#   build/sum-openmp           needs no GPU; sum-cuda and sum-hip do

cmake_minimum_required(VERSION 3.20)
project(sums LANGUAGES CXX)
include(cmake/Offcc.cmake)

add_subdirectory(sums)

foreach(model openmp cuda hip)
  add_executable(sum-${model} main.cpp)
  target_link_libraries(sum-${model} PRIVATE offcc::sums-${model})
endforeach()
