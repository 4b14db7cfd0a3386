#pragma once

#include "operations/leader/published.hpp"

namespace swarmctl::operations {

// `swarmctl top`: measured use, beside the reservations.
struct Top {
  struct Amount {
    std::int64_t memory_bytes = 0;
    double cpus = 0;
    std::optional<double> memory_percent;  // These two are of a node's use.
    std::optional<double> cpu_percent;
  };
  struct Node {
    std::string hostname;
    std::optional<Amount> used;
    Amount reserved;
    Amount capacity;
  };
  struct Service {
    std::string service;
    std::int64_t tasks = 0;
    std::int64_t measured_tasks = 0;
    std::optional<Amount> used;  // By each task.
    Amount reserved;
    std::vector<std::string> flags;
  };

  std::optional<WallTime> time;  // Not set if no agent has reported lately.
  std::vector<Node> nodes;
  std::vector<Service> services;  // The largest first.
};
BOOST_DESCRIBE_STRUCT(Top::Amount, (), (memory_bytes, cpus, memory_percent, cpu_percent))
BOOST_DESCRIBE_STRUCT(Top::Node, (), (hostname, used, reserved, capacity))
inline auto FieldRules(const Top::Node& /*any*/) {
  return std::tuple{Field{&Top::Node::used, FieldForm::kOrNull}};
}
BOOST_DESCRIBE_STRUCT(Top::Service, (), (service, tasks, measured_tasks, used, reserved, flags))
inline auto FieldRules(const Top::Service& /*any*/) {
  return std::tuple{Field{&Top::Service::used, FieldForm::kOrNull}};
}
BOOST_DESCRIBE_STRUCT(Top, (), (time, nodes, services))
inline auto FieldRules(const Top& /*any*/) {
  return std::tuple{Field{&Top::time, FieldForm::kOrNull}};
}

Result<Top> ReadTop(BlockingEngine& engine);

}  // namespace swarmctl::operations
