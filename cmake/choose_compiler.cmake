# Runs before project(), which fixes the compiler.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(SWARMCTL_CLANG clang++-19)
  if(SWARMCTL_CLANG)
    set(CMAKE_CXX_COMPILER "${SWARMCTL_CLANG}" CACHE FILEPATH "C++ compiler")
  endif()
endif()
