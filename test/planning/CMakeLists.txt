swarmctl_test(planning swarmctl::planning swarmctl::test_support rapidcheck)
