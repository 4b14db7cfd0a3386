swarmctl_library(api PUBLIC swarmctl::clients PRIVATE Boost::url OpenSSL::Crypto)
