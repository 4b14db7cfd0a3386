# find_package(swarmctl) defines swarmctl::compose, a static library.
include(CMakeFindDependencyMacro)
find_dependency(Boost 1.81 CONFIG COMPONENTS json)
find_dependency(fmt)
find_dependency(PkgConfig)
pkg_check_modules(YAML QUIET IMPORTED_TARGET yaml-0.1)
if(NOT YAML_FOUND)
  set(swarmctl_FOUND FALSE)
  set(swarmctl_NOT_FOUND_MESSAGE "swarmctl::compose needs libyaml (yaml-0.1 in pkg-config)")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/swarmctl-targets.cmake")
