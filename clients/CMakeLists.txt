swarmctl_library(clients PUBLIC swarmctl::state swarmctl::telemetry PRIVATE CURL::libcurl OpenSSL::Crypto Threads::Threads)
