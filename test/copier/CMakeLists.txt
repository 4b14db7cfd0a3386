swarmctl_test(copier swarmctl::copier)
add_dependencies(copier_test copier_driver)
set_source_files_properties(rig.cpp PROPERTIES COMPILE_DEFINITIONS
                            "COPIER_DRIVER=\"$<TARGET_FILE:copier_driver>\"")
