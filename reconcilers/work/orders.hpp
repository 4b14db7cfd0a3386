#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "planning/balance/worker_tracker.hpp"
#include "planning/model/harm.hpp"
#include "planning/model/plan.hpp"
#include "reconcilers/runtime/queues.hpp"

namespace swarmctl::reconcilers {

// What a pass asks of one service. A force-update has the reason kForceUpdate and no nodes.
struct Order {
  planning::Move move;
  Time given;
  Time postponed;  // When Admit last had it wait, or else when it was given.
  std::optional<std::int64_t> force_update;  // The counter that was sent, once one has been.
  bool force_update_shown = false;           // A rollback may have taken it back since.
  bool retiring = false;  // Its replacement serves, and only the old task has yet to go.
  std::vector<std::string> warnings;
};

struct OrderResult {
  enum class Kind { kDone, kFailed, kRefused };

  Kind kind;
  std::string cause;
  state::NodeId placed_on;  // Where the replacement ran or failed, if that is known.
  std::optional<planning::SkipReason> refusal;  // If it was Admit that refused.
  planning::Move move;                          // The order's. Orders::End fills it in.
  std::vector<std::string> warnings;            // Likewise.
};

// The pass gives orders and the service reconciler ends them. A service has one order at most, and
// each order leaves exactly one result.
class Orders {
 public:
  explicit Orders(Queues queues) : queues_(queues) {}

  // For the pass.
  void BeginPass(planning::Trigger trigger) {
    cancelled_ = false;
    trigger_ = trigger;
  }
  void Give(const planning::Move& move, Time now);
  // Orders that have begun are undone or finished. The others are refused.
  void CancelAll();
  bool HasResults() const { return !results_.empty(); }
  std::vector<OrderResult> TakeResults() { return std::exchange(results_, {}); }

  // For the service reconciler. These do nothing for a service that has no order.
  void NoteRetiring(const state::ServiceId& service);
  void Postpone(const state::ServiceId& service, Time now);
  void NoteHarm(const state::ServiceId& service, const planning::Harm& harm);
  void NoteForceUpdate(const state::ServiceId& service, std::int64_t counter);
  void NoteForceUpdateShown(const state::ServiceId& service);
  void End(const state::ServiceId& service, OrderResult result);

  const std::map<state::ServiceId, Order>& Open() const { return open_; }
  const Order* Find(const state::ServiceId& service) const;
  bool Cancelled() const { return cancelled_; }
  planning::Trigger Trigger() const { return trigger_; }  // Of the latest pass.

 private:
  Queues queues_;
  std::map<state::ServiceId, Order> open_;
  std::vector<OrderResult> results_;
  bool cancelled_ = false;
  planning::Trigger trigger_ = planning::Trigger::kManual;
};

}  // namespace swarmctl::reconcilers
