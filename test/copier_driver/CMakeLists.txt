# A copier takes over its process, so the tests run each one in this small program.
add_executable(copier_driver main.cpp)
target_link_libraries(copier_driver PRIVATE swarmctl::copier)
