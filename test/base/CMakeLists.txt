swarmctl_test(base swarmctl::base)
