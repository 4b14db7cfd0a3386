swarmctl_library(cmd PUBLIC swarmctl::api swarmctl::stack CLI11::CLI11 PRIVATE Boost::url)
target_compile_definitions(swarmctl_cmd PUBLIC SWARMCTL_VERSION="${PROJECT_VERSION}")

add_executable(swarmctl main.cpp)
target_link_libraries(swarmctl PRIVATE swarmctl::cmd)
