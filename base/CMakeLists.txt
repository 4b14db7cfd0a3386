swarmctl_library(base PUBLIC Boost::json fmt::fmt)
