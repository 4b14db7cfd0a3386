swarmctl_test(stack swarmctl::stack)
