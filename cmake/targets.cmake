# The library swarmctl_NAME, from every source below the current folder but main.cpp.
function(swarmctl_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(swarmctl_${name} STATIC ${sources})
  add_library(swarmctl::${name} ALIAS swarmctl_${name})
  target_include_directories(swarmctl_${name} PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
  target_compile_features(swarmctl_${name} PUBLIC cxx_std_20)
  target_link_libraries(swarmctl_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
endfunction()

# The test program NAME_test, from every source below the current folder.
function(swarmctl_test name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_include_directories(${name}_test PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_test PRIVATE ${ARGN} GTest::gmock_main)
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

# Under the sanitizers the simulations take most of the tests' time, and spend most of it in these.
function(swarmctl_optimize_for_sanitizers)
  if(SWARMCTL_SANITIZE)
    foreach(name IN LISTS ARGN)
      target_compile_options(swarmctl_${name} PRIVATE -O1)
    endforeach()
  endif()
endfunction()
