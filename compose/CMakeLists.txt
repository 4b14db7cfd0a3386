find_package(PkgConfig REQUIRED)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)

swarmctl_library(compose PUBLIC swarmctl::base PRIVATE PkgConfig::YAML)
