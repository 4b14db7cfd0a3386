swarmctl_test(cmd swarmctl::cmd)
