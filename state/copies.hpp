#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "state/copy_job.hpp"
#include "state/own_config.hpp"

namespace swarmctl::state {

struct CopiedService {
  std::string name;  // Which outlasts the service.
  std::int64_t replicas = 0;
  bool names_host = false;  // Its own constraints name the source, and are changed to follow it.
  // These two are noted once it has stopped. A task that is not among `stopped` came afterwards,
  // and a pin with another `since` was written afterwards.
  std::set<TaskId> stopped;
  Version pin = 0;

  bool operator==(const CopiedService&) const = default;
};

// Services that move from one node to another, together with their data.
struct Copy {
  // docs/internals/moves.md explains each.
  enum class Step {
    kWaiting,
    kCopying,
    kStopping,
    kLastPass,
    kStarting,
    kRecalling,
    kProving,
    kEnding,
    kEnded
  };
  enum class Outcome {
    kOpen,
    kMoved,
    kFailed,    // The services are back on the old copy, which is the true one.
    kBothKept,  // The new copy may have taken writes, so a person must choose.
  };

  std::string id;
  std::string request;  // The one that asked for it, if that was a `move`.
  NodeId from;
  NodeId to;
  std::string from_hostname;
  std::string to_hostname;
  std::vector<CopiedService> services;
  std::vector<CopyPlace> places;
  bool without_data = false;  // An operator has said `move`, so the places are left behind.
  Labels labels;              // Of the source. They move too.
  Labels labels_replaced;     // What the destination had under those names.
  WallTime began;
  std::optional<WallTime> deadline;  // The source goes down then.

  Step step = Step::kWaiting;
  // Goes up whenever the services need another pin. Each pin carries it, so a leader can tell that
  // its record is out of date.
  std::int64_t serial = 0;
  bool cancelled = false;
  bool untouched = false;  // It failed before a receiver could start, so nothing is left there.
  bool ordered = false;    // The last pass has been asked for.
  bool complete = false;   // It has ended, so the destination has the same data.
  bool disturbed = false;  // Someone else wrote to a service while it had to stay stopped.
  bool arrived = false;    // The destination has the true copy.
  Outcome outcome = Outcome::kOpen;
  std::string error;
  std::vector<std::string> notes;

  std::int64_t bytes = 0;
  std::int64_t files = 0;
  Duration first_pass{};
  Duration expected_pause{};
  WallTime stopped_at;
  Duration pause{};

  bool Open() const { return step != Step::kEnded; }
  const NodeId& Home() const { return arrived ? to : from; }
  const CopiedService* Find(std::string_view service) const;
  bool HasPlace(std::string_view name) const;
  std::string ServiceNames() const;
  bool operator==(const Copy&) const = default;
};

std::string_view Name(Copy::Step step);
std::string_view Name(Copy::Outcome outcome);

// What a copy has left on the node that does not run its services.
struct OldCopy {
  std::string id;  // Of that copy.
  NodeId node;
  std::string hostname;
  std::vector<CopyPlace> places;
  std::int64_t bytes = 0;
  WallTime since;
  // What has yet to be done there. With nothing, it is set aside, and waits for `data prune`.
  std::optional<CopyJob::Role> duty;
  std::string error;  // Why that has failed. It is tried again at the next `data prune`.

  bool operator==(const OldCopy&) const = default;
};

// swarmctl.copies. Only the leader writes it, and it does so before it acts on a change.
struct Copies {
  static constexpr std::size_t kMostOpen = 50;
  static constexpr std::size_t kMostEnded = 50;
  static constexpr std::size_t kMostOld = 400;

  std::vector<Copy> copies;  // The oldest first.
  std::vector<OldCopy> old;

  const Copy* Find(std::string_view id) const;
  // The open copy that moves the service, if there is one.
  const Copy* Moving(std::string_view service) const;
  bool operator==(const Copies&) const = default;
};

json::object EncodeCopies(const Copies& copies);
// Empty if the config does not exist.
Result<Copies> DecodeCopies(const OwnConfig& config);

}  // namespace swarmctl::state
