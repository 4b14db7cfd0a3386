swarmctl_library(operations PUBLIC swarmctl::api swarmctl::stack PRIVATE Boost::url)
include(install/install.cmake)
