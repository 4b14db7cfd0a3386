swarmctl_library(state PUBLIC swarmctl::base)
