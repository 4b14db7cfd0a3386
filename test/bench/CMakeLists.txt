add_executable(even_bench bare_parse.cpp)
target_link_libraries(even_bench PRIVATE swarmctl::base)
