#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "planning/balance/worker_tracker.hpp"
#include "planning/drain/drain_plan.hpp"

namespace swarmctl::reconcilers {

// What a pass asks of one service. A force-update has the reason kForceUpdate and no nodes.
struct Order {
  Move move;
  Time issued;
  std::optional<std::int64_t> force_update;  // The counter that was sent, once one has been.
  bool retiring = false;  // Its replacement serves, and only the old task has yet to go.
};

struct Receipt {
  enum class Kind { kDone, kFailed, kRefused };

  Move move;
  Kind kind;
  state::NodeId node;  // Where the replacement ran or failed, if that is known.
  std::string cause;
};

// What a start-first drain asks of the services on its node, while the node is paused.
struct Evacuation {
  // A service whose moves keep ending with its tasks still there is left to Swarm's drain.
  static constexpr int kMostAttempts = 3;

  Time overdue_at;
  std::map<state::ServiceId, DrainStep> steps;  // Empty while requests are being gathered.
  std::map<state::ServiceId, int> attempts;

  DrainMethod MethodFor(const state::ServiceId& service) const {
    const auto step = steps.find(service);
    return step == steps.end() ? DrainMethod::kLeaveToSwarm : step->second.method;
  }
  bool Exhausted(const state::ServiceId& service) const {
    return attempts.contains(service) && attempts.at(service) >= kMostAttempts;
  }
};

// A service's constraints are, or are about to be, aimed at these nodes.
struct Claim {
  std::vector<state::NodeId> nodes;
  bool wants_hold = false;

  bool operator==(const Claim&) const = default;
};

// What the reconcilers tell each other. None of it outlives the leader's term: whatever must is in
// Swarm's labels.
struct Board {
  // The pass adds an order; the service reconciler swaps it for a receipt; the pass takes that.
  std::map<state::ServiceId, Order> orders;
  std::vector<Receipt> receipts;
  bool orders_cancelled = false;

  // Written by the service reconciler.
  std::map<state::ServiceId, Claim> claims;
  std::set<state::ServiceId> moving;  // Has a move open that is not waiting for a rollout.

  // Written by the node reconciler.
  int resolving = 0;  // Requests whose node is not known yet.
  std::set<state::NodeId> draining;
  std::map<state::NodeId, Evacuation> evacuations;
  std::set<state::NodeId> unsettled;     // A write to it may have landed unseen.
  std::optional<WorkerTracker> workers;  // Set at the first sync.

  bool shutting_down = false;

  bool Claimed(const state::NodeId& node, bool for_hold) const {
    return std::ranges::any_of(claims, [&](const auto& entry) {
      return (entry.second.wants_hold || !for_hold) &&
             std::ranges::count(entry.second.nodes, node) > 0;
    });
  }
};

}  // namespace swarmctl::reconcilers
