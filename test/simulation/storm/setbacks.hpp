#pragma once

#include <map>
#include <set>
#include <string>

#include "test/support/rig.hpp"

namespace swarmctl::test {

// What the faults are doing to the leading controller and to each service, and for how long. A
// fault explains a loss only if it touched that service, at that time.
class Setbacks {
 public:
  explicit Setbacks(Rig& rig) : rig_(rig) {}

  void NoteMishap(const Instance& instance, const ApiRequest& request, Mishap mishap);
  void NoteFrozenView(Duration span);
  void NoticeNode(const SimNode& node);
  void NoteDroppedEvent(const Instance& instance);
  void NoteFailover() { failed_over_ = rig_.loop.Now(); }
  void NoteShutdown(const Instance& instance) { shutting_down_[instance.name] = instance.Life(); }
  // The task will fail or hang, or has been made to crash.
  void NoteFailingTask(const SimTask& task) { failing_.insert(task.serial); }
  void NoteOwnersWrite(const SimService& service) { owner_wrote_[service.id] = rig_.loop.Now(); }

  Time LastFailover() const { return failed_over_; }
  // No controller can act, or the nodes have yet to report to a new leader.
  bool Leaderless() const;
  // The leader's controller is finishing its work before it exits, and takes no new drain.
  bool LeaderIsShuttingDown() const;
  // A request that a move of the service needs is failing or late, or its answer is stale.
  bool Slowed(const SimService& service) const;
  // Its owner is changing it, or a slot of it has yet to recover from a fault.
  bool Disturbed(const SimService& service) const;
  // How long ago the controller may have read what it writes the service on.
  Duration AgeOfNews() const;
  // The event of a node that came or went was lost, and no list need have made up for it yet.
  bool MayNotKnowANode() const { return rig_.loop.Now() < unaware_until_; }
  bool OwnerWroteWithin(const SimService& service, Duration span) const;
  // Some manager's wall clock is wrong, or has been.
  void NoteClockJump() { clock_jumped_ = true; }
  bool ClockJumped() const { return clock_jumped_; }

 private:
  Rig& rig_;
  // By the ID of the node or the service that was written, or by none for the reads that all share.
  std::map<std::string, Time> slow_until_;
  Time stale_until_;
  std::map<std::string, std::string> node_states_;
  Time node_changed_;
  Time list_ends_;  // The latest full list that met a fault.
  Time unaware_until_;
  Time failed_over_;
  std::set<std::int64_t> failing_;
  std::map<std::string, Time> owner_wrote_;
  std::map<std::string, std::int64_t> shutting_down_;  // In which of its lives, by manager.
  bool clock_jumped_ = false;
};

}  // namespace swarmctl::test
