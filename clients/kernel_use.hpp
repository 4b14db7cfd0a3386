#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "state/usage.hpp"

namespace swarmctl::clients {

struct KernelPaths {
  std::filesystem::path cgroups = "/sys/fs/cgroup";
  std::filesystem::path proc = "/proc";
  // If set, the node is only the containers below a cgroup whose path ends in this. That is for
  // Engines that share one kernel.
  std::string parent;
};

// What the kernel has counted up to one moment.
struct KernelCounters {
  struct Counter {
    double memory_bytes = 0;
    double cpu_seconds = 0;
  };

  std::optional<Counter> machine;  // Not set if the node is only its containers.
  std::map<state::ContainerId, Counter> containers;
};

// Reads cgroups of version 1 or 2, under either of Docker's cgroup drivers. A container that ends
// meanwhile is left out. It fails if it cannot see the cgroups at all, since that is not zero use.
Result<KernelCounters> ReadKernelCounters(const KernelPaths& paths);

// The memory of `now`, and the CPU that was used since `before`.
state::UsageReport UseBetween(const KernelCounters& before, const KernelCounters& now,
                              Duration apart);

}  // namespace swarmctl::clients
