swarmctl_library(telemetry PUBLIC swarmctl::base prometheus-cpp::core PRIVATE spdlog::spdlog)
