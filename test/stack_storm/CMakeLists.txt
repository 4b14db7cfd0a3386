swarmctl_test(stack_storm swarmctl::stack swarmctl::test_support)
target_sources(stack_storm_test PRIVATE ../simulation/storm/sweep.cpp ../simulation/storm/volume_referee.cpp)
