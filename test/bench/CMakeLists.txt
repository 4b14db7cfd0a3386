add_executable(scale_bench bare_parse.cpp)
target_link_libraries(scale_bench PRIVATE swarmctl::base)
