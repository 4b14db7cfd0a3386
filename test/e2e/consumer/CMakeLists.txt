# A project of its own, which knows swarmctl only as an installed package.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(swarmctl 0.1 REQUIRED)
add_executable(list_services main.cpp)
target_link_libraries(list_services PRIVATE swarmctl::compose)
