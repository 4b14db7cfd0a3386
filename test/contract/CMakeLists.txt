swarmctl_test(contract swarmctl::test_support)
