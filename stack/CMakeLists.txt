swarmctl_library(stack PUBLIC swarmctl::clients swarmctl::compose swarmctl::planning PRIVATE OpenSSL::Crypto)
