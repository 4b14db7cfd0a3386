swarmctl_test(simulation swarmctl::test_support rapidcheck)
