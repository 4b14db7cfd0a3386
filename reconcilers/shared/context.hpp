#pragma once

#include "informers/cluster_informer.hpp"
#include "informers/memory_informer.hpp"
#include "planning/settings.hpp"
#include "reconcilers/runtime/leader_gate.hpp"
#include "reconcilers/shared/board.hpp"
#include "reconcilers/shared/instruments.hpp"

namespace swarmctl::reconcilers {

// All that a reconciler works with during one term of leadership.
struct Context {
  Loop& loop;
  clients::Engine& engine;
  const Settings& settings;
  const LeaderGate& gate;
  Instruments& instruments;
  informers::ClusterInformer& cluster;
  const state::Store& store;
  informers::MemoryInformer* memory;  // Null in phase 1.
  Board& board;
  WorkQueue& node_queue;
  WorkQueue& service_queue;
  WorkQueue& pass_queue;

  void Wake(const state::NodeId& node) const { node_queue.Add(node.text); }
  void Wake(const state::ServiceId& service) const { service_queue.Add(service.text); }
  void WakePass() const { pass_queue.Add("pass"); }

  // Ends the pass's order for the service, if it has one.
  void HandIn(const state::ServiceId& service, Receipt::Kind kind, std::string cause = {},
              state::NodeId node = {}) const {
    auto order = board.orders.extract(service);
    if (order.empty()) return;
    board.receipts.push_back(
        {std::move(order.mapped().move), kind, std::move(node), std::move(cause)});
    WakePass();
  }

  // A reconcile can outlast the lease that it began under, so each write asks again.
  Result<void> MayWrite() const {
    if (gate.Leads()) return {};
    return Error{"the lease on leadership has run out"};
  }

  // A deadline that an earlier leader recorded, on our own clock. The wall clock may have jumped,
  // so it lies between `least` and `most` from now.
  Time Resume(WallTime deadline, Duration least, Duration most) const {
    return loop.Now() + std::clamp(deadline - loop.WallNow(), std::min(least, most), most);
  }
};

}  // namespace swarmctl::reconcilers
