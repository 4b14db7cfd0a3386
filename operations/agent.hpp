#pragma once

#include "operations/config/agent_config.hpp"

namespace swarmctl::operations {

// CPU use is a difference between two readings.
inline constexpr Duration kFirstReadingAfter = std::chrono::seconds(1);

// Reports this node's use to the leader, until the process is signalled.
void ReportUsage(AgentConfig config, clients::KernelCounters first, std::string_view version);

}  // namespace swarmctl::operations
