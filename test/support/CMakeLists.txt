swarmctl_library(test_support PUBLIC swarmctl::clients swarmctl::operations)
