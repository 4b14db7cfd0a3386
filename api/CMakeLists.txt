swarmctl_library(api PUBLIC swarmctl::reconcilers PRIVATE Boost::url OpenSSL::Crypto)
