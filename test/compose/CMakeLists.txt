swarmctl_test(compose swarmctl::compose)
