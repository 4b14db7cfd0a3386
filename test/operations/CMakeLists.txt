swarmctl_test(operations swarmctl::operations)
