swarmctl_library(stack PUBLIC swarmctl::clients swarmctl::compose PRIVATE OpenSSL::Crypto)
