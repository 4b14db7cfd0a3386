#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace swarmctl::reconcilers {

// Counts from 1 in each process.
using PassNumber = std::int64_t;

// A picture of the controller for operators. Nodes and services appear by name.
struct Status {
  struct Node {
    std::string id;
    std::string hostname;
    std::string role;
    std::string availability;
    std::string state;
    std::int64_t tasks = 0;  // Of replicated services.
    std::optional<double> memory_percent;
  };
  struct Move {
    std::string service;
    std::string from;
    std::string to;  // Empty until it is known.
    std::string step;
    Duration age{};
    bool awaits_room = false;  // It holds no edit any more, and ends when a task has been placed.
  };
  struct Copy {
    std::string id;
    std::vector<std::string> services;
    std::vector<std::string> volumes;
    std::string from;
    std::string to;
    std::string step;
    std::string result;   // "open", "moved", "failed" or "both_kept".
    std::string problem;  // Unless it is open or has moved: what happened, and what to do.
    std::string waits_for;
    std::vector<std::string> notes;
    std::int64_t bytes = 0;
    std::int64_t bytes_done = 0;
    std::int64_t files = 0;
    std::int64_t rate = 0;  // Bytes a second.
    Duration first_pass{};  // These three are zero until they are known.
    Duration expected_pause{};
    Duration pause{};
    Duration age{};

    bool Moved() const { return result == "moved"; }
  };
  struct Kept {
    std::string service;
    std::string data;
    std::string nodes;
  };
  struct Drain {
    std::string node;
    std::string hostname;
    std::string step;
    std::int64_t tasks_left = 0;
    Duration age{};
    std::vector<std::string> rollouts;  // The services whose rollout it waits for.
    std::vector<std::string> jobs;      // Those that it waits for.
  };
  struct FinishedDrain {
    WallTime time;
    std::string node;
    std::string hostname;
    std::string status;  // As in its answer, or "cancelled" or "unknown".
    std::int64_t moved = 0;
    double seconds = 0;
  };
  struct Round {
    std::string kind;  // "round" or "turn".
    std::int64_t done = 0;
    std::int64_t nodes = 0;
    std::map<std::string, std::string> under_way;  // The step of each.
    std::string stopped;
    std::string waits_for;
  };
  // A rule that holds automatic passes back.
  struct HeldBy {
    std::string rule;
    std::optional<WallTime> until;
    std::string service;  // If it is that service's own window.
  };
  struct Skip {
    std::string service;
    std::string reason;
    std::string advice;
  };
  struct Pass {
    PassNumber number = 0;
    std::string trigger;  // The name of a planning::Trigger.
    WallTime started;
    Duration duration{};
    std::string exit_reason;  // Empty while it runs.
    bool succeeded = false;
    std::int64_t moved = 0;  // Tasks moved, or services force-updated.
    std::int64_t failed = 0;
    std::vector<std::string> warnings;  // The harm that it did.
    std::string error;                  // Why a move by hand was refused, or failed.
  };

  bool leader = false;
  std::string leader_hostname;  // Empty when no leader is known.
  // "follower", "syncing", "idle", "stabilizing", "copying", "draining", "rebalancing" or
  // "stopped".
  std::string state;
  std::vector<Node> nodes;
  std::map<std::string, std::int64_t> queue_depths;
  std::vector<Move> moves;
  std::vector<Drain> drains;
  std::vector<FinishedDrain> finished_drains;
  std::vector<Kept> kept;
  std::vector<Skip> skipped;       // By the latest pass.
  std::vector<Pass> passes;        // The last ten, the newest first, with the running one.
  std::vector<std::string> notes;  // Such as what a pass waits for.
  std::optional<Round> round;      // One that has not ended.
  std::vector<HeldBy> held_by;
  std::vector<Copy> copies;  // Those that are open.
};

}  // namespace swarmctl::reconcilers
