#pragma once

#include <set>
#include <string>
#include <vector>

#include "reconcilers/work/drains.hpp"
#include "reconcilers/work/move_queue.hpp"
#include "state/store.hpp"

namespace swarmctl::reconcilers {

// "w1,w2".
std::string Hostnames(const state::Store& store, const std::vector<state::NodeId>& nodes);

// An Event's subject. It comes from the label alone, so every leader gives a move the same.
std::string SubjectOf(std::string_view kind, const state::ServiceId& service,
                      const state::MoveRecord& record);

// From where a move took tasks, to where and why. Its record has only its latest surge.
class MoveTrace {
 public:
  // Call it with each reading of the record. `intent` is null if the pass has none for the service.
  void Note(const state::MoveRecord& record, Duration move_timeout, const OpenIntent* intent,
            const Drains& drains);

  std::vector<state::NodeId> Sources() const { return {sources_.begin(), sources_.end()}; }
  // The nodes of the tasks that were made during the move, and are still wanted.
  std::vector<state::NodeId> Destinations(const state::Workload& workload) const;
  // A MoveReason's name, or "rebalance" for a move of an earlier leader's pass.
  std::string_view Why() const { return why_; }

 private:
  std::set<state::NodeId> sources_;
  WallTime began_ = WallTime::max();
  std::string_view why_ = "rebalance";
};

}  // namespace swarmctl::reconcilers
