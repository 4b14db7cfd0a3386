# With SWARMCTL_QUICK, a few files are compiled together, on headers that are parsed once for the
# whole tree. An edit then costs seconds, and a build from nothing not much more than usual.
function(swarmctl_share_headers target)
  if(NOT SWARMCTL_QUICK)
    return()
  endif()
  set(owner quick_headers)
  if("TESTS" IN_LIST ARGN)
    set(owner quick_test_headers)
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
  target_precompile_headers(${target} REUSE_FROM ${owner})
endfunction()

if(NOT SWARMCTL_QUICK)
  return()
endif()

# A precompiled header serves only code that is compiled with the same flags.
set(CMAKE_CXX_COMPILER_LAUNCHER "")
add_compile_options(-fPIC -Wno-deprecated-declarations)
set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
set(headers <algorithm> <chrono> <deque> <filesystem> <functional> <map> <memory> <optional> <ranges>
            <set> <span> <stop_token> <string> <variant> <vector> <fmt/format.h> <boost/json.hpp>
            <boost/system/result.hpp> <boost/describe.hpp> <prometheus/registry.h>)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
foreach(owner quick_headers quick_test_headers)
  add_library(${owner} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_libraries(${owner} PRIVATE Boost::json fmt::fmt)
  target_precompile_headers(${owner} PRIVATE ${headers})
endforeach()
target_compile_definitions(quick_test_headers PRIVATE GTEST_HAS_PTHREAD=1)
target_precompile_headers(quick_test_headers PRIVATE <gmock/gmock.h>)
