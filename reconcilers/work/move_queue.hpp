#pragma once

#include <functional>
#include <map>
#include <vector>

#include "planning/balance/worker_tracker.hpp"
#include "planning/model/harm.hpp"
#include "planning/move/intent.hpp"
#include "reconcilers/runtime/queues.hpp"

namespace swarmctl::reconcilers {

// The intent of a pass or of an operator, and how far it has come.
struct OpenIntent : planning::MoveIntent {
  std::optional<std::int64_t> force_update;  // The counter that was sent, once one has been.
  bool force_update_shown = false;           // A rollback may have taken it back since.
  bool retiring = false;  // Its replacement serves, and only the old task has yet to go.
  std::vector<std::string> warnings;
};

struct IntentResult {
  enum class Kind { kDone, kFailed, kRefused };
  Kind kind;
  std::string cause;
  state::NodeId placed_on;  // Where the replacement ran or failed, if that is known.
  std::optional<planning::SkipReason> refusal;  // If it was Admit that refused.
  planning::Move move;                          // The intent's. MoveQueue::End fills it in.
  std::vector<std::string> warnings;            // Likewise.
};

// All that anyone wants moved. The service reconciler takes from it all but the moves with data.
//
// A pass or an operator has one intent for a service at most, which leaves exactly one result. A
// drain's intents stand until it withdraws them: it must outlast a leader, so it reads its result
// from the cluster.
class MoveQueue {
 public:
  // Swarm may reject every update of a service, as when a network that it names is gone.
  static constexpr Duration kTimeToBegin = std::chrono::seconds(10);

  // `copy` is given each move that is to be made with its data.
  MoveQueue(Queues queues, std::function<void(const planning::Move&)> copy)
      : queues_(queues), copy_(std::move(copy)) {}

  // For the pass.
  void BeginPass(planning::Trigger trigger) {
    cancelled_ = false;
    trigger_ = trigger;
  }
  void Give(planning::MoveIntent intent, Time now);
  // Those that have begun are undone or finished. The others are refused.
  void CancelPass();
  bool HasResults() const { return !results_.empty(); }
  std::vector<IntentResult> TakeResults() { return std::exchange(results_, {}); }
  const std::map<state::ServiceId, OpenIntent>& OfPass() const { return of_pass_; }
  bool Cancelled() const { return cancelled_; }
  planning::Trigger Trigger() const { return trigger_; }  // Of the latest pass.

  // For Drains.
  void Offer(const planning::MoveIntent& intent);
  void Withdraw(const state::ServiceId& service, const state::NodeId& node);
  void WithdrawAll(const state::NodeId& node);

  // For the service reconciler.
  std::vector<planning::MoveIntent> For(const state::ServiceId& service) const;
  // Null unless the pass has one for the service. The next two do nothing then.
  OpenIntent* Find(const state::ServiceId& service);
  void NoteRetiring(const state::ServiceId& service);
  void End(const state::ServiceId& service, IntentResult result);

  // For whoever was given a move with data.
  void EndCopy(const state::ServiceId& service, IntentResult result);

 private:
  Queues queues_;
  std::function<void(const planning::Move&)> copy_;
  std::map<state::ServiceId, OpenIntent> of_pass_;
  std::map<planning::ServiceOnNode, planning::MoveIntent> of_drains_;
  std::vector<IntentResult> results_;
  bool cancelled_ = false;
  planning::Trigger trigger_ = planning::Trigger::kManual;
};

}  // namespace swarmctl::reconcilers
