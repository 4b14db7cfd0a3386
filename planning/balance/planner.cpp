#include "planning/balance/planner.hpp"

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <utility>

#include "planning/balance/load_model.hpp"
#include "planning/balance/useful_move.hpp"
#include "planning/model/plan_builder.hpp"
#include "planning/model/safety.hpp"

namespace swarmctl::planning {
namespace {

constexpr double kRounding = 1e-12;
// Planning again is worth its time only for plans of this size, and only so often.
constexpr std::size_t kMostMovesToRevise = 200;
constexpr int kMostRevisions = 6;

using NodeTest = std::function<bool(NodeIndex)>;

// How one task gets from its node to another.
struct Route {
  ServiceIndex service;
  NodeIndex from;
  std::vector<NodeIndex> candidates;  // The coolest first.
  std::optional<PlacementEdits> edits;
};

// A task that could leave a node, with the coolest node that may take it.
struct Option {
  ServiceIndex service;
  NodeIndex to;
  double weight;
  double gain;
  bool interrupts;
  int planned;          // Moves of one service run one after another, so fewer is faster.
  int scattering;       // How much more crowded with its replicas the source is than `to`.
  std::size_t holders;  // A service that is on many nodes is best kept for a later source.

  auto Rank() const {
    return std::tuple(-gain, interrupts, planned, -scattering, holders, service);
  }
};

// Brings the model to where it will be once the moves in flight have landed.
SchedulerModel& Project(SchedulerModel& model, const std::vector<Move>& in_flight) {
  for (const auto& move : in_flight) {
    const auto service = model.Find(move.service);
    const auto from = model.Find(move.from);
    const auto to = model.Find(move.to);
    if (!service || !from || !to) continue;
    if (model.CountOn(*service, *from) >= std::max(move.on_source, 1))
      model.Add(*service, *from, -1);
    std::int64_t placed = 0;
    for (const auto& holding : model.Holders(*service)) placed += holding.count;
    if (placed < model.ServiceAt(*service).replicas) model.Add(*service, *to, 1);
  }
  return model;
}

class Planner {
 public:
  Planner(const state::Snapshot& cluster, const PassPolicy& policy,
          std::set<ServiceOnNode> dead_ends)
      : policy_(policy),
        dead_ends_(std::move(dead_ends)),
        model_(cluster),
        builder_(Project(model_, policy.in_flight)),
        loads_(model_, policy.memory),
        movable_(model_.NodeCount()),
        planned_(model_.ServiceCount()),
        tried_after_(model_.NodeCount()) {
    for (const auto& move : policy.in_flight) {
      if (const auto service = model_.Find(move.service)) planned_[*service] = 1;
    }
    for (ServiceIndex service = 0; service < model_.ServiceCount(); ++service) Enrol(service);
  }

  Plan Run() {
    // A move can make room for one that was impossible, so sweep until nothing changes.
    for (std::size_t before = 0;; before = builder_.MoveCount()) {
      RestoreSpreads();
      EvenOut();
      if (builder_.MoveCount() == before) break;
    }
    const bool blocked = !Finished() && ExplainWhatStays();
    auto plan = builder_.Finish();
    plan.blocked = blocked;
    for (auto& change : plan.nodes) {
      change.memory_after = loads_.Percent(*model_.Find(change.node));
      if (change.memory_after) change.memory_before = policy_.memory->use.at(change.node);
    }
    plan.dead_ends = dead_ends_;
    return plan;
  }

  // After Run: the places that this plan sends a task to and the next pass would move it from.
  std::set<ServiceOnNode> FindDeadEnds() {
    std::set<ServiceOnNode> found_now;
    if (Finished()) return found_now;
    dead_ends_.clear();
    for (const auto& [service, node] : arrivals_) {
      if (MayGive(node)) ++movable_[node][service];
    }
    const auto note = [&](const std::optional<Route>& route) {
      if (route)
        found_now.emplace(model_.ServiceAt(route->service).id, model_.NodeAt(route->from).id);
    };
    for (const auto service : eligible_) note(SpreadRoute(service));
    for (const auto& [level, node] : loads_.CoolestFirst()) note(BalancingRoute(node));
    return found_now;
  }

 private:
  void Enrol(ServiceIndex service) {
    const auto& spec = model_.ServiceAt(service);
    // A move in flight makes its own service look busy and degraded, and it was admitted already.
    const auto reason = planned_[service] > 0
                            ? std::nullopt
                            : WhyLeftAlone(policy_, model_.WorkloadAt(service),
                                           model_.ReadyAtStart(service), loads_.Measure());
    if (reason) return builder_.AddSkip(MakeSkip(spec, *reason));

    eligible_.push_back(service);
    for (auto [node, count] : model_.Holders(service)) {
      if (!MayGive(node)) continue;
      if (!policy_.arrived.empty()) {
        const auto arrived = policy_.arrived.find({spec.id, model_.NodeAt(node).id});
        if (arrived != policy_.arrived.end()) count -= arrived->second;
      }
      if (count > 0) movable_[node][service] = count;
    }
  }

  bool MayGive(NodeIndex node) const {
    return loads_.IsMember(node) && (!policy_.memory || !policy_.memory->sources ||
                                     policy_.memory->sources->contains(model_.NodeAt(node).id));
  }

  bool MayTake(ServiceIndex service, NodeIndex node) const {
    const auto& id = model_.NodeAt(node).id;
    const auto among = [&](const auto& places) {
      return !places.empty() && places.contains({model_.ServiceAt(service).id, id});
    };
    return loads_.IsMember(node) && !model_.Obstacle(service, node) &&
           !policy_.avoided_nodes.contains(id) && !among(policy_.avoided) && !among(dead_ends_);
  }

  bool Balances(ServiceIndex service, NodeIndex from, NodeIndex to, double weight) const {
    return loads_.Improves(from, to, weight) && MayTake(service, to) &&
           !Gathers(model_, service, from, to);
  }

  bool Finished() const {
    return builder_.MoveCount() == policy_.most_moves ||
           (policy_.memory && loads_.PercentVariance() < policy_.memory->variance_threshold);
  }

  bool StopsFirst(ServiceIndex service) const {
    return WhyNotOverlap(model_.ServiceAt(service)).has_value();
  }

  std::optional<Route> FindRoute(ServiceIndex service, NodeIndex from, const NodeTest& wanted,
                                 bool steer) const {
    PlacementEdits base;
    if (StopsFirst(service)) base.excluded.push_back(from);
    Route route{service, from};
    if (steer) {
      if (MayConstrain(model_.ServiceAt(service)))
        route.edits = model_.Steer(service, base, wanted);
      if (!route.edits) return std::nullopt;
    }
    route.candidates = model_.CandidatesIfAll(service, route.edits.value_or(base), wanted);
    if (route.candidates.empty()) return std::nullopt;
    const double weight = loads_.Weight(service, from);
    const auto coolest = std::ranges::min_element(
        route.candidates, {}, [&](auto node) { return loads_.Level(node, weight); });
    std::rotate(route.candidates.begin(), coolest, std::next(coolest));
    return route;
  }

  void Take(const Route& route, MoveReason reason) {
    const double weight = loads_.Weight(route.service, route.from);
    auto& move = builder_.AddMove(route.service, route.from, route.candidates, reason,
                                  StopsFirst(route.service));
    if (policy_.memory) move.bytes = weight;
    if (route.edits) {
      move.steering.ignore_spread = route.edits->ignore_spread;
      for (const auto node : route.edits->excluded) {
        if (node != route.from) move.steering.excluded.push_back(model_.NodeAt(node).id);
      }
    }
    loads_.Shift(route.from, route.candidates.front(), weight);
    if (--movable_[route.from][route.service] == 0) movable_[route.from].erase(route.service);
    ++planned_[route.service];
    arrivals_.emplace_back(route.service, route.candidates.front());
  }

  void RestoreSpreads() {
    for (const auto service : eligible_) {
      for (auto route = SpreadRoute(service); route && !Finished(); route = SpreadRoute(service)) {
        Take(*route, MoveReason::kSpread);
      }
    }
  }

  std::optional<Route> SpreadRoute(ServiceIndex service) const {
    if (policy_.memory || model_.ServiceAt(service).spread.empty()) return std::nullopt;
    auto holders = model_.Holders(service);
    std::ranges::stable_sort(holders, std::greater(), [&](const auto& holding) {
      return std::pair(holding.count, loads_.Level(holding.node));
    });
    for (const auto& holding : holders) {
      const auto from = holding.node;
      if (!movable_[from].contains(service) || !model_.SpreadCouldGain(service, from)) continue;
      const auto restores = [&](NodeIndex to) {
        return model_.SpreadChange(service, from, to) < 0 && MayTake(service, to);
      };
      for (const bool steer : {false, true}) {
        if (auto route = FindRoute(service, from, restores, steer)) return route;
      }
    }
    return std::nullopt;
  }

  void EvenOut() {
    // The fullest first. A node that has nothing to give leaves the queue until the next sweep.
    std::set<std::pair<double, NodeIndex>> sources;
    for (const auto& [level, node] : loads_.CoolestFirst()) sources.emplace(-level, node);
    while (!sources.empty() && !Finished()) {
      const auto from = sources.extract(sources.begin()).value().second;
      if (std::exchange(tried_after_[from], builder_.MoveCount()) == builder_.MoveCount()) continue;
      const auto route = BalancingRoute(from);
      if (!route) continue;
      const auto to = route->candidates.front();
      sources.erase({-loads_.Level(to), to});
      Take(*route, loads_.Measure());
      for (const auto node : {from, to}) sources.emplace(-loads_.Level(node), node);
    }
  }

  // Of each size, the coolest node that the task would help by going to. The coolest comes first.
  std::vector<std::pair<double, NodeIndex>> Destinations(ServiceIndex service, NodeIndex from,
                                                         double weight) const {
    std::vector<std::pair<double, NodeIndex>> found;
    for (const auto& [size, ranking] : loads_.CoolestOfEachSize(service)) {
      for (const auto& [level, to] : ranking) {
        if (!loads_.Improves(from, to, weight)) break;
        if (!Balances(service, from, to, weight)) continue;
        found.emplace_back(level, to);
        break;
      }
    }
    std::ranges::sort(found);
    return found;
  }

  // The one that ends coolest. A large node may, although a small one is cooler now.
  std::optional<NodeIndex> BestDestination(ServiceIndex service, NodeIndex from,
                                           double weight) const {
    std::optional<NodeIndex> best;
    double limit = loads_.Level(from);
    for (const auto& [level, to] : Destinations(service, from, weight)) {
      if (loads_.LeastLevelWith(level, weight) >= limit * (1 - kRounding)) break;
      if (loads_.Level(to, weight) >= limit) continue;
      best = to;
      limit = loads_.Level(to, weight);
    }
    return best;
  }

  // On a large cluster Swarm would send most tasks to a node where they do not help, and too many
  // nodes tie with it to exclude them all. Finding that out is cheaper than finding a destination.
  bool MayHaveRoute(ServiceIndex service, NodeIndex from) const {
    const double weight = loads_.Weight(service, from);
    const auto has_cooler = [&](const auto& of_size) {
      return loads_.Improves(from, of_size.second.begin()->second, weight);
    };
    if (std::ranges::none_of(loads_.CoolestOfEachSize(service), has_cooler)) return false;
    const NodeTest helps = [&](NodeIndex to) {
      return loads_.Improves(from, to, weight) && !Gathers(model_, service, from, to);
    };
    return FindRoute(service, from, helps, false) || FindRoute(service, from, helps, true);
  }

  std::vector<Option> Options(NodeIndex from) const {
    std::vector<Option> options;
    for (const auto& [service, count] : movable_[from]) {
      const double weight = loads_.Weight(service, from);
      const auto to = BestDestination(service, from, weight);
      if (!to) continue;
      options.push_back({service, *to, weight, loads_.Gain(from, *to, weight), StopsFirst(service),
                         planned_[service],
                         model_.CountOn(service, from) - model_.CountOn(service, *to),
                         model_.Holders(service).size()});
    }
    std::ranges::sort(options, {}, &Option::Rank);
    return options;
  }

  // A move that overfills its destination costs another move later, so that is the last resort.
  // Among options of equal gain, one that needs no steering wins.
  std::optional<Route> BalancingRoute(NodeIndex from) const {
    const auto may_leave = [&](const auto& tasks) { return MayHaveRoute(tasks.first, from); };
    if (std::ranges::none_of(movable_[from], may_leave)) return std::nullopt;
    const auto options = Options(from);
    for (const bool may_overfill : {false, true}) {
      for (auto first = options.begin(); first != options.end();) {
        const auto last = std::find_if(first, options.end(),
                                       [&](const Option& one) { return one.gain != first->gain; });
        for (const bool steer : {false, true}) {
          for (auto option = first; option != last; ++option) {
            if (auto route = RouteFor(*option, from, may_overfill, steer)) return route;
          }
        }
        first = last;
      }
    }
    return std::nullopt;
  }

  std::optional<Route> RouteFor(const Option& option, NodeIndex from, bool may_overfill,
                                bool steer) const {
    const double ceiling = std::max(loads_.EvenLevel(), loads_.Level(option.to, option.weight));
    const auto wanted = [&](NodeIndex to) {
      return (may_overfill || loads_.Level(to, option.weight) <= ceiling) &&
             Balances(option.service, from, to, option.weight);
    };
    return FindRoute(option.service, from, wanted, steer);
  }

  // Gives a reason for each admitted service that stays although moving it would help. Returns
  // whether any service stays, admitted or not, that could even out the nodes.
  bool ExplainWhatStays() {
    bool blocked = false;
    for (ServiceIndex service = 0; service < model_.ServiceCount(); ++service) {
      const auto useful =
          planned_[service] > 0 ? std::nullopt : FindUsefulMove(model_, loads_, service);
      if (!useful) continue;
      blocked = blocked || !useful->gathers;
      if (std::ranges::binary_search(eligible_, service)) {
        builder_.AddSkip(MakeSkip(model_.ServiceAt(service), WhyItStays(service, *useful)));
      }
    }
    return blocked;
  }

  SkipReason WhyItStays(ServiceIndex service, const UsefulMove& move) const {
    const auto& spec = model_.ServiceAt(service);
    if (const auto obstacle = model_.Obstacle(service, move.to)) return *obstacle;
    if (move.gathers) return SkipReason::kWouldGather;
    if (model_.UnsafeToUpdate(move.from) || model_.UnsafeToUpdate(move.to))
      return SkipReason::kNodeUnsafeToUpdate;
    if (!loads_.IsMember(move.from) || !loads_.IsMember(move.to)) return SkipReason::kNodeOptedOut;
    if (!MayGive(move.from)) return SkipReason::kNotOnHotNode;
    if (const auto avoided = WhyAvoided(policy_, spec.id, model_.NodeAt(move.to).id))
      return *avoided;
    if (!movable_[move.from].contains(service) || !MayTake(service, move.to))
      return SkipReason::kMovedRecently;
    return MayConstrain(spec) ? SkipReason::kCannotSteer : SkipReason::kHostPort;
  }

  const PassPolicy& policy_;
  std::set<ServiceOnNode> dead_ends_;
  SchedulerModel model_;
  PlanBuilder builder_;
  LoadModel loads_;
  std::vector<ServiceIndex> eligible_;
  // By node: tasks that have not moved yet.
  std::vector<boost::container::flat_map<ServiceIndex, int>> movable_;
  std::vector<std::pair<ServiceIndex, NodeIndex>> arrivals_;
  std::vector<int> planned_;  // By service.
  // By node: the number of moves when it was last tried as a source. Only a move can change that
  // answer.
  std::vector<std::optional<std::size_t>> tried_after_;
};

}  // namespace

Plan PlanRebalance(const state::Snapshot& cluster, const PassPolicy& policy) {
  // A greedy choice can leave a task where the next pass would move it again. If one does, plan
  // afresh without that place, and keep the plan that leaves the least to do.
  std::optional<Plan> best;
  std::size_t fewest_found = 0;
  std::set<ServiceOnNode> dead_ends;
  for (int revision = 0; revision <= kMostRevisions; ++revision) {
    Planner planner(cluster, policy, dead_ends);
    auto plan = planner.Run();
    if (!best && (plan.moves.empty() || plan.moves.size() > kMostMovesToRevise)) return plan;
    const auto found_now = planner.FindDeadEnds();
    if (!best || found_now.size() < fewest_found) {
      best = std::move(plan);
      fewest_found = found_now.size();
    }
    if (std::ranges::includes(dead_ends, found_now)) break;
    dead_ends.insert(found_now.begin(), found_now.end());
  }
  return std::move(*best);
}

}  // namespace swarmctl::planning
