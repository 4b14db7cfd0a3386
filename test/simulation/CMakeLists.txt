swarmctl_test(simulation swarmctl::test_support rapidcheck)

# It is by far the longest, so its two halves run side by side.
add_test(NAME simulation_storm COMMAND simulation_test WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
set(half "Storm.*:Histor*:Longevity.*:Rounds.*")
set_tests_properties(simulation_storm PROPERTIES ENVIRONMENT "GTEST_FILTER=${half}" COST 100)
set_tests_properties(simulation PROPERTIES ENVIRONMENT "GTEST_FILTER=-${half}" COST 100)
