swarmctl_library(test_support PUBLIC swarmctl::clients $<TARGET_NAME_IF_EXISTS:swarmctl::reconcilers>)
