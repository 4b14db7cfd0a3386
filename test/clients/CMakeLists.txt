swarmctl_test(clients swarmctl::clients swarmctl::test_support)
