set(fuzzed swarmctl_base swarmctl_state swarmctl_planning swarmctl_compose swarmctl_clients
           swarmctl_stack swarmctl_copier)
add_library(fuzz_targets OBJECT staging.cpp targets.cpp)
target_link_libraries(fuzz_targets PUBLIC ${fuzzed})
if(NOT SWARMCTL_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

# Counters cost the other tests little, and spare a second build of these libraries.
foreach(library IN LISTS fuzzed)
  target_compile_options(${library} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
endforeach()
add_executable(fuzz)
target_link_libraries(fuzz PRIVATE fuzz_targets)
target_link_options(fuzz PRIVATE -fsanitize=fuzzer)

# Each file in seeds/ names a target and holds its first input.
file(GLOB seeds CONFIGURE_DEPENDS seeds/*)
foreach(seed IN LISTS seeds)
  get_filename_component(target "${seed}" NAME_WE)
  add_test(NAME fuzz_${target}
           COMMAND fuzz -seed=1 -runs=20000 -max_total_time=5 -max_len=4096 "-seed_inputs=${seed}")
  set_tests_properties(fuzz_${target} PROPERTIES ENVIRONMENT SWARMCTL_FUZZ=${target})
endforeach()
