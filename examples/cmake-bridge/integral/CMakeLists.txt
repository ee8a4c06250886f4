# A project that knows nothing of offcc or Cargo.
cmake_minimum_required(VERSION 3.25)
project(integral LANGUAGES C)
set(INTEGRAL_SLICES 1000 CACHE STRING "How many slices the area is cut into")
find_package(OpenMP REQUIRED)

add_library(integral STATIC integral.c)
target_compile_definitions(integral PRIVATE SLICES=${INTEGRAL_SLICES})
target_link_libraries(integral PRIVATE OpenMP::OpenMP_C)
install(TARGETS integral)
