# Written by offcc: hip::host for code that calls HIP's runtime, and hip::device for C++ files that are HIP.
set(hip_INCLUDE_DIRS @INCLUDE@)
set(hip_LIBRARIES hip::host hip::device)
set(HIP_INCLUDE_DIRS "${hip_INCLUDE_DIRS}")
set(HIP_LIBRARIES "${hip_LIBRARIES}")
set(HIP_COMPILER clang)
set(HIP_PLATFORM amd)
if(TARGET hip::host)
  return()
endif()

add_library(hip::amdhip64 UNKNOWN IMPORTED)
set_target_properties(hip::amdhip64 PROPERTIES
  IMPORTED_LOCATION @RUNTIME@
  INTERFACE_INCLUDE_DIRECTORIES "${hip_INCLUDE_DIRS}")
add_library(hip::host INTERFACE IMPORTED)
set_target_properties(hip::host PROPERTIES
  INTERFACE_LINK_LIBRARIES hip::amdhip64
  INTERFACE_COMPILE_DEFINITIONS __HIP_PLATFORM_AMD__=1)

set(_offcc_compile @COMPILE@)
set(_offcc_link @LINK@)
list(TRANSFORM GPU_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE _offcc_archs)
list(JOIN _offcc_archs " " _offcc_archs)
add_library(hip::device INTERFACE IMPORTED)
set_target_properties(hip::device PROPERTIES
  INTERFACE_LINK_LIBRARIES hip::host
  INTERFACE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-x hip ${_offcc_archs} ${_offcc_compile}>"
  INTERFACE_LINK_OPTIONS "$<$<LINK_LANGUAGE:CXX>:SHELL:--hip-link ${_offcc_archs} ${_offcc_link}>")
unset(_offcc_compile)
unset(_offcc_link)
unset(_offcc_archs)
