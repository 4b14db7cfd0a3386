swarmctl_test(copying swarmctl::test_support)
target_sources(copying_test PRIVATE ../simulation/storm/sweep.cpp)
