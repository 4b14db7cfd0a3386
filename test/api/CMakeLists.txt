swarmctl_test(api swarmctl::api swarmctl::test_support)
