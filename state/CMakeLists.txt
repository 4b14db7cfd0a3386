swarmctl_library(state PUBLIC swarmctl::base PRIVATE absl::time)
