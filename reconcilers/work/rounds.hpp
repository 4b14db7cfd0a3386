#pragma once

#include <set>

#include "reconcilers/runtime/queues.hpp"
#include "state/round.hpp"

namespace swarmctl::reconcilers {

// The latest round, as the round reconciler last read it.
class Rounds {
 public:
  explicit Rounds(Queues queues) : queues_(queues) {}

  // For the round reconciler, after each reading, even one that failed.
  void Set(std::optional<state::Round> round) {
    const bool held = HoldsPasses();
    latest_ = std::move(round);
    tried_ = true;
    if (held && !HoldsPasses()) queues_.WakePass();
  }

  const std::optional<state::Round>& Latest() const { return latest_; }
  // Null unless there is one that has not ended.
  const state::Round* Open() const { return latest_ && latest_->Open() ? &*latest_ : nullptr; }
  // An automatic pass would refill nodes that the round is about to use.
  bool HoldsPasses() const { return !tried_ || Open() != nullptr; }

  std::set<state::NodeId> Waiting() const {
    return NodesWhere([](auto& entry) { return entry.step == state::RoundNode::Step::kWaiting; });
  }
  std::set<state::NodeId> Unfinished() const {
    return NodesWhere([](auto& entry) { return !entry.Finished(); });
  }

 private:
  std::set<state::NodeId> NodesWhere(bool (*test)(const state::RoundNode&)) const {
    std::set<state::NodeId> nodes;
    if (Open() == nullptr) return nodes;
    for (const auto& entry : latest_->nodes) {
      if (test(entry)) nodes.insert(entry.id);
    }
    return nodes;
  }

  Queues queues_;
  std::optional<state::Round> latest_;
  bool tried_ = false;
};

}  // namespace swarmctl::reconcilers
