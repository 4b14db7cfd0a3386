#include <algorithm>
#include <span>

#include "planning/balance/pass_pacing.hpp"
#include "planning/balance/planner.hpp"
#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {
namespace {

// A service is given up for the pass after this many moves that came to nothing.
constexpr int kMostSetbacks = 3;
// A task's memory is only a guess at its share of its node. A heavy task among light ones would be
// passed back and forth by one pass after another, each time that the signal caught up.
constexpr Duration kNoWayBack = std::chrono::hours(24);

// Swarm spreads unsteered tasks by itself. Steering instead trusts a guess at how an open move's
// tie falls, and an unsteered task may overtake a steered one to its node.
bool MayCollide(const Move& open, const Move& next) {
  return next.steering.Empty() ? !open.steering.Empty() : open.candidates.size() > 1;
}

// A hash of which tasks run, and of which nodes can take more.
std::size_t LayoutOf(const state::Store& store) {
  const std::hash<std::string> hash;
  std::size_t sum = 0;
  for (const auto& [id, node] : store.Nodes()) sum += node->Usable() ? hash(id.text) : 0;
  for (const auto& [id, workload] : store.Workloads()) {
    for (const auto& task : workload->tasks) sum += task.Wanted() ? hash(task.id.text) : 0;
  }
  return sum;
}

// Plans again each time that a move ends, from what is true then, and starts the head of the plan.
class MinimalPass final : public PassStrategy {
 public:
  MinimalPass(const Context& context, telemetry::Log log, Pass& pass, PassMemory& memory)
      : context_(context), log_(std::move(log)), pass_(pass), memory_(memory) {
    if (!pass.uses_memory && memory.last_layout == LayoutOf(context.store)) {
      trail_ = memory.last_trail;
    }
  }

  void Step(Finish finish) override {
    const auto& board = context_.board;
    pass_.awaited.clear();
    // A move that is not ours to account for, such as an earlier leader's, would skew the plan.
    for (const auto& service : board.moving) {
      if (!board.orders.contains(service)) pass_.awaited.push_back(context_.store.NameOf(service));
    }
    if (!pass_.awaited.empty() || Room() <= 0) return finish(Done());

    const auto policy = std::make_shared<const PassPolicy>(MakePolicy());
    const auto plan = std::make_shared<Plan>();
    context_.loop.Offload(
        [=, cluster = context_.store.Snap()] { *plan = PlanRebalance(cluster, *policy); },
        scope_.Token(),
        [=, this] {
          // If a move ended meanwhile, the pass is queued already and will plan again.
          if (context_.board.receipts.empty() && context_.board.draining.empty() && !pass_.exit) {
            Follow(*plan, *policy);
          }
          finish(Done());
        });
  }

  void Take(const Receipt& receipt) override {
    const auto& move = receipt.move;
    const auto now = context_.loop.Now();
    const bool moved = receipt.kind == Receipt::Kind::kDone;
    const auto landed = receipt.node.Empty() ? move.to : receipt.node;
    if (moved) {
      trail_.landed.emplace_back(move).to = landed;
    } else if (++setbacks_[move.service] == kMostSetbacks) {
      given_up_.insert(move.service);
    }
    if (receipt.kind == Receipt::Kind::kRefused) context_.instruments.Moves("refused").Increment();
    if (receipt.kind == Receipt::Kind::kFailed && !context_.board.orders_cancelled) {
      // Only a task that reached a node says anything about that node.
      if (receipt.node.Empty()) given_up_.insert(move.service);
      if (!receipt.node.Empty()) memory_.avoidance.Failed({move.service, landed}, now);
    }
    if (!pass_.uses_memory) return;
    memory_.estimates.End(move, moved ? landed : state::NodeId(),
                          CurrentMemory(context_, memory_.estimates), context_.store, now);
    if (moved) memory_.avoidance.Left({move.service, move.from}, now + kNoWayBack);
  }

 private:
  // An old task takes seconds to stop, so up to half the budget's moves give up their place early.
  // Under a memory signal none does: the ledger learns where a task landed only when its move ends.
  std::int64_t Room() const {
    const auto& orders = context_.board.orders;
    const std::int64_t budget = context_.settings.max_in_flight;
    const auto retiring =
        std::ranges::count_if(orders, [](auto& one) { return one.second.retiring; });
    return budget - std::ssize(orders) + (pass_.uses_memory ? 0 : std::min(retiring, budget / 2));
  }

  PassPolicy MakePolicy() {
    const auto& settings = context_.settings;
    const auto now = context_.loop.Now();
    PassPolicy policy{.allow_interruption = settings.allow_interruption,
                      .avoided = trail_.dead_ends,
                      .given_up = given_up_};
    for (const auto& [service, order] : context_.board.orders)
      policy.in_flight.push_back(order.move);
    for (const auto& move : trail_.landed) ++policy.arrived[{move.service, move.to}];
    if (planned_) policy.most_moves = Room();
    if (pass_.uses_memory) {
      policy.memory = {CurrentMemory(context_, memory_.estimates), settings.variance_threshold,
                       pass_.hot, trail_.landed};
      std::ranges::copy(policy.in_flight, std::back_inserter(policy.memory->earlier));
    }
    memory_.avoidance.Apply(now, policy);
    if (pass_.trigger != Trigger::kManual) {
      // A worker that is still stabilizing gets a pass of its own.
      for (const auto& [node, entry] : context_.board.workers->All()) {
        if (!pass_.workers.contains(node)) policy.avoided_nodes.insert(node);
      }
    }
    return policy;
  }

  void Follow(const Plan& plan, const PassPolicy& policy) {
    if (!std::exchange(planned_, true)) Announce(plan, policy);
    trail_.dead_ends.insert(plan.dead_ends.begin(), plan.dead_ends.end());
    auto& orders = context_.board.orders;
    const auto unsettled = FindBusyServices(plan.skipped);
    saw_rollout_ = saw_rollout_ || unsettled.rolling;
    const auto look = pass_.trigger == Trigger::kManual
                          ? std::nullopt
                          : NextLook(unsettled, Timing(), context_.settings);
    // A rollout's task counts are passing ones, so until it ends only the new workers get tasks.
    const auto held_back = std::ranges::find_if(plan.moves, [&](const Move& move) {
      return unsettled.rolling && look && !pass_.workers.contains(move.to);
    });
    const std::span moves(plan.moves.begin(), held_back);
    if (context_.settings.dry_run || (moves.empty() && orders.empty())) {
      look ? Await(*look, unsettled.services) : Conclude(plan, policy);
      return context_.WakePass();
    }
    for (const auto& move : moves) {
      // Later moves count on this one, so they wait with it.
      if (Room() <= 0 || orders.contains(move.service)) break;
      const auto clashes = [&](const auto& open) { return MayCollide(open.second.move, move); };
      if (policy.memory && std::ranges::any_of(orders, clashes)) break;
      orders[move.service] = {move, context_.loop.Now()};
      if (policy.memory) {
        memory_.estimates.Begin(move, policy.memory->use, context_.store, context_.loop.Now());
      }
      context_.Wake(move.service);
    }
  }

  PassTiming Timing() const {
    const auto now = context_.loop.Now();
    return {pass_.started, now, context_.board.workers->Stable(now) != pass_.workers};
  }

  void Await(Time look, const std::vector<std::string>& services) {
    pass_.reread_at = look;
    pass_.awaited = services;
    log_.Info("waiting for services to settle",
              {{"services", json::array(services.begin(), services.end())}});
  }

  void Conclude(const Plan& plan, const PassPolicy& policy) {
    for (const auto& skip : plan.skipped) pass_.skipped.insert_or_assign(skip.service, skip);
    // Moves planned during a rollout may have come out wrong, and the next pass may correct them.
    memory_.last_trail = saw_rollout_ ? PassTrail() : trail_;
    memory_.last_layout = LayoutOf(context_.store);
    const bool even =
        policy.memory && VarianceOf(policy.memory->use) < policy.memory->variance_threshold;
    pass_.exit = even ? ExitReason::kVarianceBelowThreshold : ExitReason::kBalanced;
    if (policy.memory && policy.memory->use.empty()) pass_.exit = ExitReason::kNoSignal;
    if (context_.settings.dry_run) pass_.exit = ExitReason::kDryRun;
  }

  void Announce(const Plan& plan, const PassPolicy& policy) const {
    const auto& store = context_.store;
    if (policy.memory && pass_.hot) {
      std::set<state::ServiceId> kept;
      for (const auto& node : *pass_.hot) {
        for (const auto* workload : store.WorkloadsOn(node)) kept.insert(workload->service.id);
      }
      LogHotFilter(log_, store, *pass_.hot, kept.size());
    }
    log_.Info("planned", {{"moves", plan.moves.size()}, {"skipped", plan.skipped.size()}});
    if (!context_.settings.dry_run) return;
    for (const auto& move : plan.moves) {
      context_.instruments.Moves("planned").Increment();
      log_.Info("dry run: would move", {{"service", store.NameOf(move.service)},
                                        {"from", store.HostnameOf(move.from)},
                                        {"to", store.HostnameOf(move.to)},
                                        {"reason", Name(move.reason)}});
    }
  }

  const Context& context_;
  telemetry::Log log_;
  Pass& pass_;
  PassMemory& memory_;
  bool planned_ = false;  // The first plan is whole, for the log; later ones only fill the budget.
  bool saw_rollout_ = false;
  PassTrail trail_;
  std::map<state::ServiceId, int> setbacks_;
  std::set<state::ServiceId> given_up_;
  Scope scope_;
};

}  // namespace

std::unique_ptr<PassStrategy> MakeMinimalPass(const Context& context, telemetry::Log log,
                                              Pass& pass, PassMemory& memory) {
  return std::make_unique<MinimalPass>(context, std::move(log), pass, memory);
}

}  // namespace swarmctl::reconcilers
