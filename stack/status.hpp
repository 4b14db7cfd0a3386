#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "stack/revisions/history.hpp"
#include "stack/rollout/health.hpp"

namespace swarmctl::stack {

struct StackStatus {
  std::string name;
  std::optional<Revision> revision;  // The one that it is meant to be at.
  std::vector<ServiceHealth> services;
  std::vector<Step> drift;  // What would take it back to that revision.
  std::string note;         // Why drift cannot be told, or what else to know of the revision.

  bool Healthy() const;
  // Healthy, with no drift, and with no revision that cannot be read.
  bool Sound() const;
};

// Those that have a service or a revision.
std::set<std::string> StackNames(const Cluster& cluster);

std::vector<StackStatus> JudgeStacks(const std::set<std::string>& names, Cluster cluster,
                                     bool show_env);

}  // namespace swarmctl::stack
