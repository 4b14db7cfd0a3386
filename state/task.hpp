#pragma once

#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"
#include "state/ids.hpp"

namespace swarmctl::state {

// In Swarm's order: a task's state only ever goes up.
enum class TaskState : std::uint8_t {
  kNew,
  kPending,
  kAssigned,
  kAccepted,
  kPreparing,
  kReady,
  kStarting,
  kRunning,  // Reached only once the health check, if there is one, has passed.
  kComplete,
  kShutdown,
  kFailed,
  kRejected,
  kRemove,
  kOrphaned,
};

std::string_view Name(TaskState state);

// The first twelve digits of a container's ID, as `docker ps` shows it. Zero for none.
using ContainerId = std::uint64_t;
ContainerId ParseContainerId(std::string_view text);

// A task's spec is its service's, so it is not kept here.
struct Task {
  TaskId id;
  ServiceId service;
  NodeId node;  // Empty until the scheduler has placed it.
  Version version = 0;
  std::int64_t slot = 0;
  std::int64_t force_update = 0;
  TaskState desired = TaskState::kNew;
  TaskState state = TaskState::kNew;
  std::string error;
  WallTime created;
  WallTime changed;  // When its node last reported on it.
  // A new leader rewrites every network, and the copy of it that each task holds.
  Version network_version = 0;   // The newest of those copies; zero if it has none.
  bool outlived_leader = false;  // The rewrite came after the task was created.
  ContainerId container = 0;
  // The names of its local volumes and paths. Its service may have had others at the time.
  std::vector<std::string> mounted;

  bool operator==(const Task&) const = default;
  // Swarm means it to run.
  bool Wanted() const { return desired <= TaskState::kRunning; }
  // Its node has reported it running, now or earlier. planning::Assess says whether it serves.
  bool Started() const { return state >= TaskState::kRunning; }
  bool Stopped() const { return state > TaskState::kRunning; }
  bool Failed() const { return state == TaskState::kFailed || state == TaskState::kRejected; }
};

using Tasks = std::vector<Task>;

Result<Task> DecodeTask(JsonView task);

}  // namespace swarmctl::state
