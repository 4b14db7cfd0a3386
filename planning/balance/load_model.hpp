#pragma once

#include <map>
#include <set>
#include <vector>

#include "planning/balance/policy.hpp"
#include "planning/model/scheduler_model.hpp"

namespace swarmctl::planning {

// How full each node is, and what each task weighs, in one of three measures:
//  - With a memory signal: bytes in use. A task weighs what the agent measured, or else its
//    reservation, or else an equal share of what its node uses beyond reservations.
//  - Else, if any replicated task reserves memory: reserved bytes. A replicated task with no
//    reservation weighs the median one.
//  - Else each replicated task weighs 1.
// A node's level is its load over its memory size.
class LoadModel {
 public:
  using Ranking = std::set<std::pair<double, NodeIndex>>;
  using BySize = std::map<double, Ranking>;

  LoadModel(const SchedulerModel& model, const std::optional<PassPolicy::Memory>& memory);

  MoveReason Measure() const { return measure_; }
  // Ready and active, and with a figure if there is a memory signal.
  bool IsMeasured(NodeIndex node) const { return nodes_[node].measured; }
  // Measured, and not opted out. Only members give or take tasks.
  bool IsMember(NodeIndex node) const { return nodes_[node].member; }
  const Ranking& CoolestFirst() const { return ranking_; }
  // The same, of the nodes that accept the service, and for each size of node by itself.
  const BySize& CoolestOfEachSize(ServiceIndex service) const;
  double Level(NodeIndex node, double added = 0) const {
    return (nodes_[node].load + added) / nodes_[node].size;
  }
  double EvenLevel() const { return even_level_; }
  double Weight(ServiceIndex service, NodeIndex node) const;

  // The destination must end below where the source began, by a tenth of the task. So no task is
  // passed back and forth, and none moves for a rounding error.
  bool Improves(NodeIndex from, NodeIndex to, double weight) const;
  // No node at `level` or above is below this after taking `weight`.
  double LeastLevelWith(double level, double weight) const { return level + weight / largest_; }
  // The fall in the size-weighted sum of squared levels.
  double Gain(NodeIndex from, NodeIndex to, double weight) const;

  void Shift(NodeIndex from, NodeIndex to, double weight);

  // Under a memory signal, the use as it stands after the shifts so far.
  std::optional<double> Percent(NodeIndex node) const;
  double PercentVariance() const;

 private:
  struct Entry {
    double size = 1;
    double load = 0;
    double unreserved_weight = 1;
    bool measured = false;
    bool member = false;
    bool sampled = false;
  };

  std::optional<double> KnownWeight(ServiceIndex service, NodeIndex node) const;
  void WeighByReservation();
  void WeighByUse(const PassPolicy::Memory& memory);

  const SchedulerModel& model_;
  MoveReason measure_ = MoveReason::kTaskCount;
  std::vector<Entry> nodes_;
  std::vector<const state::Usage::OfService*> measured_;  // By service; null for no data.
  Ranking ranking_;
  mutable std::map<const NodeBits*, BySize> by_needs_;  // Each is made when first needed.
  double largest_ = 1;
  double even_level_ = 0;
};

// A node that has not said how much memory it has counts as having a gibibyte.
double MemorySize(const state::Node& node);

// Of the population; 0 for no values.
double Variance(const std::vector<double>& values);

}  // namespace swarmctl::planning
