#include "planning/balance/load_model.hpp"

#include <algorithm>
#include <numeric>

namespace swarmctl::planning {
namespace {

constexpr double kImprovementMargin = 1.1;
// Machines of one type report slightly different sizes. Within this ratio they count as equal.
constexpr double kSameSize = 1.05;

std::vector<double> SnappedSizes(const SchedulerModel& model) {
  std::vector<std::pair<double, NodeIndex>> ascending;
  ascending.reserve(model.NodeCount());
  for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
    ascending.emplace_back(MemorySize(model.NodeAt(node)), node);
  }
  std::ranges::sort(ascending);
  std::vector<double> sizes(ascending.size());
  double group = 0;
  for (const auto& [size, node] : ascending) {
    if (size > group * kSameSize) group = size;
    sizes[node] = group;
  }
  return sizes;
}

double ReservedBytes(const state::Service& service) {
  return static_cast<double>(service.reservation.memory_bytes);
}

std::optional<double> MedianReservation(const SchedulerModel& model) {
  std::vector<double> reservations;
  for (ServiceIndex service = 0; service < model.ServiceCount(); ++service) {
    const auto& spec = model.ServiceAt(service);
    if (spec.mode != state::Mode::kReplicated || ReservedBytes(spec) == 0) continue;
    for (const auto& holding : model.Holders(service)) {
      reservations.insert(reservations.end(), holding.count, ReservedBytes(spec));
    }
  }
  if (reservations.empty()) return std::nullopt;
  const auto middle = reservations.begin() + std::ssize(reservations) / 2;
  std::ranges::nth_element(reservations, middle);
  return *middle;
}

}  // namespace

LoadModel::LoadModel(const SchedulerModel& model, const std::optional<PassPolicy::Memory>& memory)
    : model_(model), measured_(model.ServiceCount()) {
  for (const double size : SnappedSizes(model)) nodes_.push_back({.size = size});
  if (memory) {
    WeighByUse(*memory);
  } else {
    WeighByReservation();
  }
  double load = 0;
  double size = 0;
  for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
    auto& entry = nodes_[node];
    entry.measured = model.IsOpen(node) && (!memory || entry.sampled);
    entry.member = entry.measured && !model.NodeAt(node).opted_out && !model.UnsafeToUpdate(node);
    if (!entry.member) continue;
    ranking_.emplace(Level(node), node);
    largest_ = std::max(largest_, entry.size);
    load += entry.load;
    size += entry.size;
  }
  if (size > 0) even_level_ = load / size;
}

void LoadModel::WeighByReservation() {
  const auto median = MedianReservation(model_);
  if (median) measure_ = MoveReason::kReservedMemory;
  for (auto& entry : nodes_) entry.unreserved_weight = median.value_or(1);
  for (ServiceIndex service = 0; service < model_.ServiceCount(); ++service) {
    const auto& spec = model_.ServiceAt(service);
    if (spec.mode != state::Mode::kReplicated && (!median || ReservedBytes(spec) == 0)) continue;
    for (const auto& [node, count] : model_.Holders(service)) {
      nodes_[node].load += count * Weight(service, node);
    }
  }
}

void LoadModel::WeighByUse(const PassPolicy::Memory& memory) {
  measure_ = MoveReason::kMemoryUse;
  std::vector<double> reserved(nodes_.size());
  std::vector<int> unreserved(nodes_.size());
  for (ServiceIndex service = 0; service < model_.ServiceCount(); ++service) {
    if (memory.measured) {
      const auto found = memory.measured->services.find(model_.ServiceAt(service).id);
      if (found != memory.measured->services.end()) measured_[service] = &found->second;
    }
    for (const auto& [node, count] : model_.Holders(service)) {
      const auto bytes = KnownWeight(service, node);
      reserved[node] += count * bytes.value_or(0);
      unreserved[node] += bytes ? 0 : count;
    }
  }
  for (const auto& move : memory.earlier) {
    const auto service = model_.Find(move.service);
    const auto node = model_.Find(move.to);
    if (!service || !node || KnownWeight(*service, *node)) continue;
    reserved[*node] += move.bytes;
    --unreserved[*node];
  }
  for (const auto& [id, percent] : memory.use) {
    const auto node = model_.Find(id);
    if (!node) continue;
    auto& entry = nodes_[*node];
    entry.sampled = true;
    entry.load = entry.size * percent / 100;
    entry.unreserved_weight =
        std::max(entry.load - reserved[*node], 0.0) / std::max(unreserved[*node], 1);
  }
}

std::optional<double> LoadModel::KnownWeight(ServiceIndex service, NodeIndex node) const {
  if (measured_[service] != nullptr) return measured_[service]->WeightOn(model_.NodeAt(node).id);
  const double bytes = ReservedBytes(model_.ServiceAt(service));
  return bytes > 0 ? std::optional(bytes) : std::nullopt;
}

double LoadModel::Weight(ServiceIndex service, NodeIndex node) const {
  return KnownWeight(service, node).value_or(nodes_[node].unreserved_weight);
}

bool LoadModel::Improves(NodeIndex from, NodeIndex to, double weight) const {
  return weight > 0 && Level(to, weight * kImprovementMargin) <= Level(from);
}

double LoadModel::Gain(NodeIndex from, NodeIndex to, double weight) const {
  return weight * (Level(from) + Level(from, -weight) - Level(to) - Level(to, weight));
}

const LoadModel::BySize& LoadModel::CoolestOfEachSize(ServiceIndex service) const {
  const auto& accepting = model_.Accepting(service);
  const auto [known, fresh] = by_needs_.try_emplace(&accepting);
  if (!fresh) return known->second;
  for (const auto node : accepting.Each()) {
    if (IsMember(node)) known->second[nodes_[node].size].emplace(Level(node), node);
  }
  return known->second;
}

void LoadModel::Shift(NodeIndex from, NodeIndex to, double weight) {
  for (const auto& [node, change] : {std::pair(from, -weight), {to, weight}}) {
    const auto before = Level(node);
    nodes_[node].load += change;
    if (!IsMember(node)) continue;
    const auto rerank = [&, shifted = node](Ranking& ranking) {
      ranking.erase({before, shifted});
      ranking.emplace(Level(shifted), shifted);
    };
    rerank(ranking_);
    for (auto& [accepting, by_size] : by_needs_) {
      if (accepting->Contains(node)) rerank(by_size.at(nodes_[node].size));
    }
  }
}

std::optional<double> LoadModel::Percent(NodeIndex node) const {
  if (!nodes_[node].sampled) return std::nullopt;
  return Level(node) * 100;
}

double LoadModel::PercentVariance() const {
  std::vector<double> percents;
  for (NodeIndex node = 0; node < nodes_.size(); ++node) {
    if (const auto percent = Percent(node)) percents.push_back(*percent);
  }
  return Variance(percents);
}

double MemorySize(const state::Node& node) {
  return static_cast<double>(node.capacity.memory_bytes > 0 ? node.capacity.memory_bytes : 1 << 30);
}

double Variance(const std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return squares / count;
}

}  // namespace swarmctl::planning
