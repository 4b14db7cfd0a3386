#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "reconcilers/status.hpp"

namespace swarmctl::reconcilers {

enum class Refusal {
  kUnavailable,  // Not the leader, not synced yet, shutting down, or the Engine failed.
  kNoSuchNode,
  kForbidden,  // The caller is a manager.
  kConflict,   // Busy, ambiguous, or not ours to undo.
};

struct Refused {
  Refusal why;
  std::string message;  // On a follower it names the leader, if one is known.
};

template <class T>
using Answer = std::variant<T, Refused>;
template <class T>
using Reply = std::function<void(Answer<T>)>;

// A node asking for itself, known by its TCP source address.
struct Caller {
  std::string address;
};
// A node that an operator named, by ID or hostname.
struct Named {
  std::string name;
};
using Target = std::variant<Caller, Named>;

enum class DrainStatus { kDrained, kTimedOut, kDegraded };
std::string_view Name(DrainStatus status);

struct Remaining {
  std::string service;
  std::string reason;
};

struct DrainReport {
  std::string node;
  std::string hostname;
  DrainStatus status = DrainStatus::kDrained;
  std::int64_t moved = 0;  // Replicated tasks that left the node and have a running replacement.
  std::vector<Remaining> remaining;
  std::vector<std::string> warnings;
};

struct UndrainReport {
  std::string node;
  std::string hostname;
  std::string availability;
};

// What the HTTP API asks of the controller. Call it on the loop only.
class Control {
 public:
  virtual ~Control() = default;

  virtual bool IsLeader() const = 0;
  virtual int ActiveDrains() const = 0;
  virtual Status CurrentStatus() const = 0;

  // Stop `caller` when it hangs up: the work goes on, but `reply` never runs.
  virtual void Drain(Target target, std::stop_token caller, Reply<DrainReport> reply) = 0;
  virtual void Undrain(Target target, std::stop_token caller, Reply<UndrainReport> reply) = 0;

  // Both give the number of the pass, under which Status reports it.
  virtual Answer<PassNumber> Rebalance() = 0;
  virtual Answer<PassNumber> CancelRebalance() = 0;
};

}  // namespace swarmctl::reconcilers
