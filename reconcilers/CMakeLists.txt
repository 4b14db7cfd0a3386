swarmctl_library(reconcilers PUBLIC swarmctl::informers swarmctl::planning)
# libstdc++ 12's stable_sort calls a function that it has deprecated itself.
target_compile_options(swarmctl_reconcilers PRIVATE -Wno-deprecated-declarations)
set_target_properties(swarmctl_reconcilers PROPERTIES UNITY_BUILD ON)
