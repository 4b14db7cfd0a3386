#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "planning/drain/drain_progress.hpp"
#include "planning/drain/options.hpp"
#include "planning/drain/request.hpp"
#include "reconcilers/preview.hpp"
#include "reconcilers/status.hpp"
#include "state/usage.hpp"

namespace swarmctl::reconcilers {

using planning::Answer;
using planning::Caller;
using planning::DrainOptions;
using planning::Named;
using planning::Refusal;
using planning::Refused;
using planning::Remaining;
using planning::Target;

template <class T>
using Reply = std::function<void(Answer<T>)>;

enum class DrainStatus { kDrained, kTimedOut, kDegraded };

inline auto& EnumNames(DrainStatus /*any*/) {
  static constexpr std::array<std::string_view, 3> kNames{"drained", "timed_out", "degraded"};
  return kNames;
}
inline std::string_view Name(DrainStatus status) { return NameIn(EnumNames(status), status); }

struct DrainReport {
  std::string node;
  std::string hostname;
  DrainStatus status = DrainStatus::kDrained;
  std::int64_t moved = 0;  // Replicated tasks that left the node and have a running replacement.
  std::vector<Remaining> remaining;
  std::vector<std::string> warnings;
  std::vector<planning::Kept> kept;
  bool in_round = false;  // A round expects the node back, so it must not leave the Swarm.
  bool put_back =
      false;  // The drain gave up, and the node has the availability that it had before.
  std::vector<Status::Copy> copies;
};

struct CopyAnswer {
  std::vector<Status::Copy> copies;
  std::vector<std::string> warnings;
};

struct UndrainReport {
  std::string node;
  std::string hostname;
  std::string availability;
};

struct TurnReport {
  std::string node;
  std::string hostname;
  bool reboot = false;  // Now. Otherwise its turn has begun, and it is to ask again.
};

// By name or ID.
struct MoveByHand {
  std::string service;
  std::string node;
  std::string to;  // If empty, any node will do.
};

// What the HTTP API asks of the controller. Call it on the loop only.
class Control {
 public:
  virtual ~Control() = default;

  virtual bool IsLeader() const = 0;
  virtual int ActiveDrains() const = 0;
  virtual Status CurrentStatus() const = 0;

  // Stop `caller` when it hangs up: the work goes on, but `reply` never runs.
  virtual void Drain(Target target, DrainOptions options, std::stop_token caller,
                     Reply<DrainReport> reply) = 0;
  virtual void PlanDrain(Named node, DrainOptions options, std::stop_token caller,
                         Reply<Preview> reply) = 0;
  virtual void Undrain(Target target, std::stop_token caller, Reply<UndrainReport> reply) = 0;
  virtual void AskForTurn(Caller node, std::stop_token caller, Reply<TurnReport> reply) = 0;
  // Gives the managers' addresses, so that the agent can find the next leader.
  virtual Answer<std::vector<std::string>> ReportUsage(Caller node, state::UsageReport report) = 0;

  // Both give the number of the pass, under which Status reports it.
  virtual Answer<PassNumber> Rebalance() = 0;
  virtual Answer<PassNumber> CancelRebalance() = 0;
};

}  // namespace swarmctl::reconcilers
