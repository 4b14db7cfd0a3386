swarmctl_test(state swarmctl::state swarmctl::test_support)
