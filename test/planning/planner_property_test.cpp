#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "planning/balance/planner.hpp"
#include "test/planning/sketch.hpp"
#include "test/support/random.hpp"

// The rules are written out again here, so that the planner is not judged by its own code.
namespace swarmctl::planning {
namespace {

using test::kGiB;
using test::Sketch;

// Gives a number from `least` to `most`.
using Draw = std::function<int(int least, int most)>;

struct Shape {
  int most_nodes;
  int most_services;
  int most_replicas;
  bool plain;  // Equal nodes, no reservations, and nothing that restricts a move.
};

int TasksOf(const Sketch& cluster, const state::Service& service,
            const std::function<bool(const state::Node&)>& where) {
  return static_cast<int>(std::ranges::count_if(cluster.tasks, [&](const state::Task& task) {
    return task.service == service.id &&
           where(*std::ranges::find(cluster.nodes, task.node, &state::Node::id));
  }));
}

int TasksOn(const Sketch& cluster, const state::Service& service, const state::Node& node) {
  return TasksOf(cluster, service, [&](auto& other) { return other.id == node.id; });
}

std::int64_t ReservedOn(const Sketch& cluster, const state::Node& node) {
  std::int64_t bytes = 0;
  for (const auto& one : cluster.services) {
    bytes += TasksOn(cluster, one, node) * one.reservation.memory_bytes;
  }
  return bytes;
}

double WeightOf(const state::Service& service) {
  return static_cast<double>(std::max<std::int64_t>(service.reservation.memory_bytes, 1));
}

double LevelOf(const Sketch& cluster, const state::Node& node) {
  double load = 0;
  for (const auto& one : cluster.services) load += TasksOn(cluster, one, node) * WeightOf(one);
  return load / static_cast<double>(node.capacity.memory_bytes);
}

bool HasRoom(const Sketch& cluster, const state::Service& service, const state::Node& node) {
  const int held = TasksOn(cluster, service, node);
  return (service.needs.constraints.empty() || node.labels.at("zone") == "a") &&
         (service.host_ports.empty() || held == 0) && held < service.most_per_node.value_or(99) &&
         ReservedOn(cluster, node) + service.reservation.memory_bytes <= node.capacity.memory_bytes;
}

bool MayMove(const state::Service& service, bool allow_interruption) {
  const bool overlaps = !service.uses_slot && (service.replicas > 1 || service.starts_first);
  return service.rebalance_label != false && service.local_data.empty() &&
         (overlaps || (allow_interruption && service.host_ports.empty()));
}

Sketch RandomCluster(const Draw& draw, const Shape& shape) {
  const auto sometimes = [&] { return !shape.plain && draw(0, 6) == 6; };
  Sketch cluster(draw(2, shape.most_nodes));
  for (auto& node : cluster.nodes) {
    node.labels["zone"] = draw(0, 1) == 0 ? "a" : "b";
    if (sometimes()) node.capacity.memory_bytes *= 2;
  }
  const bool reserving = !shape.plain && draw(0, 2) == 2;
  for (int i = draw(1, shape.most_services); i > 0; --i) {
    const auto name = fmt::format("s{}", i);
    auto& service = cluster.Add(name, {});
    service.starts_first = !sometimes();
    service.uses_slot = sometimes();
    if (reserving) service.reservation.memory_bytes = draw(1, 8) * kGiB / 4;
    if (sometimes()) service.needs.constraints = {"node.labels.zone==a"};
    if (sometimes()) service.spread = {"node.labels.zone"};
    if (sometimes()) service.most_per_node = draw(1, 2);
    if (sometimes()) service.host_ports = {name + "/tcp"};
    if (sometimes()) service.local_data = "volume";
    if (sometimes()) service.rebalance_label = false;
    for (int tries = draw(1, shape.most_replicas); tries > 0; --tries) {
      // The last node is new, and so starts empty.
      const auto& node = cluster.nodes[draw(0, static_cast<int>(cluster.nodes.size()) - 2)];
      if (!HasRoom(cluster, service, node)) continue;
      cluster.tasks.push_back({.service = service.id,
                               .node = node.id,
                               .slot = ++service.replicas,
                               .desired = state::TaskState::kRunning,
                               .state = state::TaskState::kRunning});
    }
  }
  return cluster;
}

int ZoneSkew(const Sketch& cluster, const state::Service& service) {
  if (service.spread.empty()) return 0;
  const int in_a =
      TasksOf(cluster, service, [](auto& node) { return node.labels.at("zone") == "a"; });
  return std::abs(2 * in_a - static_cast<int>(service.replicas));
}

// Every node that Swarm might choose must pass, not only the expected one.
void CheckMove(const Sketch& before, Move move, const PassPolicy& policy) {
  const auto& service = *std::ranges::find(before.services, move.service, &state::Service::id);
  const auto& from = *std::ranges::find(before.nodes, move.from, &state::Node::id);
  RC_ASSERT(MayMove(service, policy.admission.allow_interruption));
  RC_ASSERT(move.stop_first || !service.uses_slot);
  RC_ASSERT(move.steering.Empty() || service.host_ports.empty());
  for (const auto& node : before.nodes) {
    if (std::ranges::count(move.steering.excluded, node.id) > 0) {
      RC_ASSERT(TasksOn(before, service, node) == 0);
    }
    if (std::ranges::count(move.candidates, node.id) == 0) continue;
    RC_ASSERT(HasRoom(before, service, node));
    RC_ASSERT(!policy.avoided_nodes.contains(node.id));
    auto after = before;
    move.to = node.id;
    after.Apply(move);
    if (move.reason == MoveReason::kSpread) {
      RC_ASSERT(ZoneSkew(after, service) < ZoneSkew(before, service));
    } else {
      RC_ASSERT(ZoneSkew(after, service) <= ZoneSkew(before, service));
      RC_ASSERT(LevelOf(after, node) < LevelOf(before, from));
      RC_ASSERT(TasksOn(before, service, node) < TasksOn(before, service, from));
    }
  }
}

// Seeded, unless RC_PARAMS says otherwise. A failure prints the shrunken draws.
void CheckProperty(const std::function<void(const Draw&)>& property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  const Draw draw = [](int least, int most) {
    return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
  };
  EXPECT_TRUE(rc::check([&] { property(draw); }));
}

TEST(PlannerProperty, EveryMoveObeysEveryRuleAndNoTaskMovesTwice) {
  std::size_t moves = 0;
  CheckProperty([&](const Draw& draw) {
    auto cluster = RandomCluster(draw, {6, 8, 6, false});
    PassPolicy policy{.admission = {.allow_interruption = draw(0, 1) == 1}};
    if (draw(0, 4) == 4)
      policy.avoided_nodes[cluster.nodes.front().id] = SkipReason::kNodeStabilizing;
    auto unmoved = cluster;
    for (const auto& move : PlanRebalance(cluster.Snap(), policy).moves) {
      CheckMove(cluster, move, policy);
      cluster.Apply(move);
      unmoved.Apply({move.service, move.from});
      ++moves;
    }
  });
  EXPECT_GT(moves, 300);
}

TEST(PlannerProperty, EqualInputGivesAnEqualPlanInAnyOrder) {
  CheckProperty([](const Draw& draw) {
    auto cluster = RandomCluster(draw, {6, 8, 6, false});
    const auto plan = PlanRebalance(cluster.Snap(), {});
    std::ranges::reverse(cluster.tasks);
    auto snapshot = cluster.Snap();
    std::ranges::reverse(snapshot.nodes);
    std::ranges::reverse(snapshot.workloads);
    RC_ASSERT((PlanRebalance(snapshot, {}) == plan));
  });
}

bool SecondPassMoves(Sketch cluster) {
  for (const auto& move : PlanRebalance(cluster.Snap(), {}).moves) cluster.Apply(move);
  return !PlanRebalance(cluster.Snap(), {}).moves.empty();
}

TEST(PlannerProperty, OnPlainClustersASecondPassMovesNothing) {
  CheckProperty(
      [](const Draw& draw) { RC_ASSERT(!SecondPassMoves(RandomCluster(draw, {6, 8, 6, true}))); });
}

int Sweep(int quick, int full) { return std::getenv("SWARMCTL_FULL") == nullptr ? quick : full; }

TEST(PlannerGap, OnMixedClustersAFreshPlanAfterAPassRarelyMoves) {
  test::Random random(1);
  const int clusters = Sweep(400, 10'000);
  int moved = 0;
  for (int i = 0; i < clusters; ++i) {
    const auto draw = [&](int least, int most) { return random.Between(least, most); };
    moved += SecondPassMoves(RandomCluster(draw, {6, 8, 6, false})) ? 1 : 0;
  }
  fmt::print("mixed clusters: a fresh plan after a pass moves a task in {} of {}\n", moved,
             clusters);
  EXPECT_LE(moved, clusters / 200);
}

double Imbalance(const Sketch& cluster) {
  double sum = 0;
  for (const auto& node : cluster.nodes) {
    sum += std::pow(LevelOf(cluster, node), 2) * static_cast<double>(node.capacity.memory_bytes);
  }
  return sum;
}

// Tries every placement that moves each task once at most, to a node with room, and that gathers no
// service's replicas. Unlike the planner it may choose each node, and may go uphill on the way.
class ExhaustiveSearch {
 public:
  explicit ExhaustiveSearch(const Sketch& start) : start_(start), cluster_(start) { Visit(0, 0); }

  double Best() const {
    return std::ranges::min_element(best_by_moves_, {}, [](auto& entry) { return entry.second; })
        ->second;
  }
  std::size_t FewestMovesFor(double imbalance) const {
    for (const auto& [moves, best] : best_by_moves_) {
      if (best <= imbalance * (1 + 1e-9)) return moves;
    }
    throw std::logic_error("the plan is better than any placement");
  }

 private:
  static int Gathering(const Sketch& cluster, const state::Service& service) {
    int sum = 0;
    for (const auto& node : cluster.nodes) {
      sum += TasksOn(cluster, service, node) * TasksOn(cluster, service, node);
    }
    return sum;
  }

  void Visit(std::size_t index, std::size_t moves) {
    if (index == cluster_.tasks.size()) return Score(moves);
    Visit(index + 1, moves);
    auto& task = cluster_.tasks[index];
    const auto home = task.node;
    const auto& service = *std::ranges::find(start_.services, task.service, &state::Service::id);
    if (!MayMove(service, false)) return;
    for (const auto& node : start_.nodes) {
      if (node.id == home ||
          (!service.needs.constraints.empty() && node.labels.at("zone") != "a")) {
        continue;
      }
      task.node = node.id;
      Visit(index + 1, moves + 1);
    }
    task.node = home;
  }

  void Score(std::size_t moves) {
    for (const auto& service : start_.services) {
      if (Gathering(cluster_, service) > Gathering(start_, service)) return;
    }
    for (const auto& node : start_.nodes) {
      if (ReservedOn(cluster_, node) > node.capacity.memory_bytes) return;
      for (const auto& service : start_.services) {
        const auto most = service.host_ports.empty() ? service.most_per_node.value_or(99) : 1;
        if (TasksOn(cluster_, service, node) > most) return;
      }
    }
    auto& best = best_by_moves_.emplace(moves, Imbalance(cluster_)).first->second;
    best = std::min(best, Imbalance(cluster_));
  }

  const Sketch& start_;
  Sketch cluster_;
  std::map<std::size_t, double> best_by_moves_;
};

struct Gap {
  int clusters = 0;
  int best_balance = 0;  // Clusters where no placement is more even than the plan's.
  double worst_ratio = 1;
  std::size_t moves = 0;
  std::size_t fewest_moves = 0;  // That reach the plans' balance.
};

Gap MeasureGap(bool plain) {
  test::Random random(1);
  Gap gap;
  for (const int clusters = Sweep(25, 500); gap.clusters < clusters; ++gap.clusters) {
    auto cluster = RandomCluster([&](int least, int most) { return random.Between(least, most); },
                                 {4, 4, 3, plain});
    if (cluster.tasks.size() > 6 || cluster.tasks.size() < 3) {
      --gap.clusters;
      continue;
    }
    for (auto& service : cluster.services) service.spread.clear();
    const auto start = cluster;
    const ExhaustiveSearch search(start);
    const auto plan = PlanRebalance(cluster.Snap(), {});
    for (const auto& move : plan.moves) cluster.Apply(move);
    const double ratio = Imbalance(cluster) / search.Best();
    gap.best_balance += ratio < 1 + 1e-9 ? 1 : 0;
    gap.worst_ratio = std::max(gap.worst_ratio, ratio);
    gap.moves += plan.moves.size();
    gap.fewest_moves += search.FewestMovesFor(Imbalance(cluster));
  }
  fmt::print(
      "{} clusters: the best balance in {} of {}, at worst {:.2f} times the least sum of "
      "squares; {} moves where {} would do\n",
      plain ? "plain" : "mixed", gap.best_balance, gap.clusters, gap.worst_ratio, gap.moves,
      gap.fewest_moves);
  return gap;
}

TEST(PlannerGap, OnPlainClustersItMatchesExhaustiveSearch) {
  const auto gap = MeasureGap(true);
  EXPECT_EQ(gap.best_balance, gap.clusters);
  EXPECT_EQ(gap.moves, gap.fewest_moves);
}

TEST(PlannerGap, OnMixedClustersItStaysClose) {
  const auto gap = MeasureGap(false);
  EXPECT_GE(gap.best_balance, gap.clusters * 3 / 4);
  EXPECT_LE(gap.moves, gap.fewest_moves * 11 / 10);
}

}  // namespace
}  // namespace swarmctl::planning
