# `swarmctl install` needs no checkout, so its stack files are compiled in.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/compose.yml" install/agent.yml)
file(READ "${PROJECT_SOURCE_DIR}/compose.yml" SWARMCTL_COMPOSE_FILE)
file(READ install/agent.yml SWARMCTL_AGENT_FILE)
configure_file(install/compose_file.hpp.in embedded/operations/install/compose_file.hpp @ONLY)
target_include_directories(swarmctl_operations PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")

# The shared libarchive would bring libxml2 and ICU, which are larger than all the rest of the
# image. Of the static one the linker keeps just the tar writer, which needs no other library.
find_library(SWARMCTL_LIBARCHIVE libarchive.a REQUIRED)
target_link_options(swarmctl_operations INTERFACE LINKER:--gc-sections)
target_link_libraries(swarmctl_operations PRIVATE "${SWARMCTL_LIBARCHIVE}" CURL::libcurl OpenSSL::Crypto
                                           ${CMAKE_DL_LIBS})
