# Two components: "runtime" is what the .deb holds, and "sdk" is compose/ for other projects.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
install(TARGETS swarmctl)
install(PROGRAMS worker/swarmctl-worker-hook TYPE BIN)
# systemd looks in lib/, whatever the platform's library folder is.
install(FILES worker/swarmctl-worker.service DESTINATION lib/systemd/system)
install(FILES compose.yml worker/worker.env DESTINATION "${CMAKE_INSTALL_DATADIR}/swarmctl")
install(DIRECTORY monitoring DESTINATION "${CMAKE_INSTALL_DATADIR}/swarmctl"
        PATTERN "*_test.yml" EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME sdk)
set(headers "${CMAKE_INSTALL_INCLUDEDIR}/swarmctl")
set(package "${CMAKE_INSTALL_LIBDIR}/cmake/swarmctl")
foreach(layer base compose)
  set_target_properties(swarmctl_${layer} PROPERTIES EXPORT_NAME ${layer})
  install(TARGETS swarmctl_${layer} EXPORT swarmctl-targets INCLUDES DESTINATION "${headers}")
  file(GLOB public CONFIGURE_DEPENDS ${layer}/*.hpp)
  install(FILES ${public} DESTINATION "${headers}/${layer}")
endforeach()
install(EXPORT swarmctl-targets NAMESPACE swarmctl:: DESTINATION "${package}")
write_basic_package_version_file(swarmctl-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/swarmctl-config.cmake "${PROJECT_BINARY_DIR}/swarmctl-config-version.cmake"
        DESTINATION "${package}")

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};runtime;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The swarmctl project" CACHE STRING "Maintainer of the .deb")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Rebalancing and graceful drains for Docker Swarm")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "The controller and its commands, the shutdown hook for workers, and files for\n\
Prometheus and Grafana. Installing it starts and enables nothing.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, curl")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "docker.io | docker-ce, openssh-client")
include(CPack)
