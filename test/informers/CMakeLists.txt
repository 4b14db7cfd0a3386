swarmctl_test(informers swarmctl::informers swarmctl::test_support)
