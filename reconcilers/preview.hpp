#pragma once

#include <optional>
#include <string>
#include <vector>

#include "clients/engine.hpp"
#include "clients/memory_source.hpp"
#include "planning/settings.hpp"
#include "reconcilers/status.hpp"

namespace swarmctl::reconcilers {

// What a pass or a drain would do now. Nodes and services appear by name.
struct Preview {
  struct Move {
    std::string service;
    std::string from;
    std::string to;  // Empty if the task fits nowhere.
    std::string reason;
    bool interrupts = false;  // The old task stops before the new one runs.
    // The nodes that tie in Swarm's scheduler, `to` among them; eight at most.
    std::vector<std::string> candidates;
  };
  struct Node {
    std::string hostname;
    std::int64_t before = 0;  // Tasks of replicated services.
    std::int64_t after = 0;
    std::optional<double> memory_before;  // Percent used, when there is a signal.
    std::optional<double> memory_after;
  };

  std::vector<Move> moves;
  std::vector<Status::Skip> skipped;
  std::vector<Node> nodes;
  std::vector<std::string> notes;  // Such as a missing memory signal.
  std::optional<bool> safe;  // For a drain: it would be accepted, and no replica would be lost.
};

// Reads the cluster, and the memory signal if there is one, and writes nothing. If `drain` names
// nodes, by ID or hostname, it previews their drain, all at once, instead of a pass.
void ReadPreview(Loop& loop, clients::Engine& engine, clients::MemorySource* memory,
                 const planning::Settings& settings, std::vector<std::string> drain,
                 std::stop_token stop, Callback<Preview> then);

}  // namespace swarmctl::reconcilers
