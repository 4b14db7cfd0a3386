swarmctl_library(planning PUBLIC swarmctl::state)
# libstdc++ 12's stable_sort calls a function that it has deprecated itself.
target_compile_options(swarmctl_planning PRIVATE -Wno-deprecated-declarations)
