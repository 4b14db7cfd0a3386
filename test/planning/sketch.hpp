#pragma once

#include <string>
#include <vector>

#include "planning/model/plan.hpp"

namespace swarmctl::test {

inline constexpr std::int64_t kGiB = 1 << 30;

// A cluster as plain values, for the pure planners. IDs equal names; workers are w1, w2...
struct Sketch {
  explicit Sketch(int workers) {
    for (int i = 1; i <= workers; ++i) {
      const auto name = "w" + std::to_string(i);
      nodes.push_back({.id = {name},
                       .hostname = name,
                       .state = state::NodeState::kReady,
                       .capacity = {8 * kGiB}});
    }
  }

  // `counts` gives the service's running tasks on each worker in turn. The reference holds until
  // the next Add.
  state::Service& Add(const std::string& name, const std::vector<int>& counts) {
    auto& service = services.emplace_back(state::Service{.id = {name}, .name = name});
    service.image_seen = true;
    for (std::size_t node = 0; node < counts.size(); ++node) {
      for (int i = 0; i < counts[node]; ++i) {
        tasks.push_back({.service = {name},
                         .node = nodes.at(node).id,
                         .slot = ++service.replicas,
                         .desired = state::TaskState::kRunning,
                         .state = state::TaskState::kRunning});
      }
    }
    return service;
  }

  void Apply(const planning::Move& move) {
    for (auto& task : tasks) {
      if (task.service != move.service || task.node != move.from) continue;
      task.node = move.to;
      return;
    }
    throw std::logic_error("no such task to move");
  }

  state::Snapshot Snap() const { return state::Store(nodes, services, tasks).Snap(); }

  std::vector<state::Node> nodes;
  std::vector<state::Service> services;
  state::Tasks tasks;
};

}  // namespace swarmctl::test
