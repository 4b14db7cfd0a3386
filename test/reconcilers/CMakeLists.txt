swarmctl_test(reconcilers swarmctl::reconcilers swarmctl::test_support)
