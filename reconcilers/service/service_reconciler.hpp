#pragma once

#include "reconcilers/service/mover.hpp"

namespace swarmctl::reconcilers {

// Makes every write to a service, so that two moves of one service cannot race. Each reconcile
// reads the service afresh and makes one write at most. Work that is open comes first, then a
// drain, then the pass's order.
class ServiceReconciler {
 public:
  ServiceReconciler(const Context& context, telemetry::Log log);

  // Queues the service if the store shows work of ours in it.
  void Notice(const state::Service& service);
  void Reconcile(const state::ServiceId& id, Finish finish);

  std::vector<Status::Move> OpenMoves() const { return mover_.OpenMoves(); }
  std::vector<std::string> AwaitingOwners() const { return mover_.AwaitingOwners(); }

 private:
  void Decide(const FreshService& fresh);
  std::vector<state::NodeId> NodesToEvacuate(const state::Workload& workload) const;
  void BeginOrder(const FreshService& fresh, Order& order);
  std::string WhyDrop(const state::Workload& workload, const Move& move) const;

  const Context& context_;
  telemetry::Log log_;
  Mover mover_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
