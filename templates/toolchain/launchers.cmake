# A trial project would not see that the user has chosen another.
get_property(_offcc_is_trial GLOBAL PROPERTY IN_TRY_COMPILE)
if(EXISTS @OFFCC@ AND NOT _offcc_is_trial)
  foreach(_offcc_language IN ITEMS C CXX CUDA HIP)
    set(_offcc_name CMAKE_${_offcc_language}_COMPILER_LAUNCHER)
    if(NOT DEFINED ${_offcc_name} AND NOT DEFINED ENV{${_offcc_name}})
      set(${_offcc_name} @LAUNCHER@)
    endif()
  endforeach()
  # Once offcc is gone, the next build configures itself without it.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS @OFFCC@)
endif()
