# Written by `offcc export toolchain`, for the machine that it ran on. Export it again rather than edit it.
#
#   cmake -S SOURCE -B BUILD --toolchain THIS_FILE

if(CMAKE_VERSION VERSION_LESS 3.25)
  message(FATAL_ERROR "offcc's toolchain file needs CMake 3.25 or later")
endif()
include_guard()
@BODY@