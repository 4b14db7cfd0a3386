find_package(ZLIB REQUIRED)
swarmctl_library(stack PUBLIC swarmctl::clients swarmctl::compose swarmctl::planning PRIVATE OpenSSL::Crypto ZLIB::ZLIB)
