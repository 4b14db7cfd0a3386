swarmctl_test(released swarmctl::test_support)
target_compile_definitions(released_test PRIVATE SWARMCTL_RELEASES="${CMAKE_CURRENT_SOURCE_DIR}")
