#pragma once

#include "reconcilers/service/mover.hpp"

namespace swarmctl::reconcilers {

// Makes every write to a service, so that two moves of one service cannot race. Each reconcile
// reads the service afresh and makes one write at most. Work that is open comes first, and new work
// begins only if Admit allows it.
class ServiceReconciler {
 public:
  ServiceReconciler(ServiceInputs inputs, Queues queues, telemetry::Log log);

  // Queues the service if the store shows work of ours in it.
  void Notice(const state::Service& service);
  void Reconcile(const state::ServiceId& id, Finish finish);

  std::vector<Status::Move> DescribeMoves() const { return mover_.Describe(); }
  std::vector<std::string> AwaitingOwners() const { return mover_.AwaitingOwners(); }

 private:
  void Decide(const FreshService& fresh);
  // Ends the order instead, and returns false, if it may not begin.
  bool BeginOrder(const FreshService& fresh, const Order& order);
  void BeginDrainMove(const FreshService& fresh);

  ServiceInputs in_;
  Queues queues_;
  Mover mover_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
