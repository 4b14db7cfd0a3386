swarmctl_library(informers PUBLIC swarmctl::clients)
