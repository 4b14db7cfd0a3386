#include "cmd/ui/page_json.hpp"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <tuple>

namespace swarmctl::cmd::ui {
namespace {

using FieldNames = std::initializer_list<std::string_view>;

json::object Pick(JsonView object, FieldNames names) {
  json::object picked;
  for (const auto name : names) {
    if (object[name]) picked[name] = object[name].Copy();
  }
  return picked;
}

json::array PickEach(JsonView objects, FieldNames names) {
  json::array picked;
  for (const auto object : objects.Items()) picked.emplace_back(Pick(object, names));
  return picked;
}

// Empty for a task that has stopped.
std::string_view PhaseOf(const state::Task& task) {
  if (task.Stopped()) return "";
  if (task.state == state::TaskState::kRunning) return task.Wanted() ? "running" : "stopping";
  return task.Wanted() ? "starting" : "";
}

// By service name and phase.
using TaskCounts = std::map<std::pair<std::string_view, std::string_view>, std::int64_t>;

json::array TaskGroups(const TaskCounts& counts) {
  json::array groups;
  for (const auto& [key, count] : counts) {
    groups.push_back(json::object{{"service", key.first}, {"phase", key.second}, {"count", count}});
  }
  return groups;
}

}  // namespace

json::object StatusForPage(JsonView status) {
  auto page = Pick(status, {"state", "leader_hostname", "age_seconds"});
  page["notes"] = status["notes"].Array();
  page["controller"] = Pick(status["controller"], {"healthy", "detail"});
  page["queue_depths"] = Pick(status["queue_depths"], {"node", "service", "pass"});
  page["nodes"] = PickEach(status["nodes"], {"id", "memory_percent"});
  page["moves"] = PickEach(status["moves"], {"service", "from", "to", "step", "age_seconds"});
  page["drains"] = PickEach(status["drains"],
                            {"node", "hostname", "step", "tasks_left", "age_seconds", "rollouts"});
  page["kept"] = PickEach(status["kept"], {"service", "nodes"});
  page["passes"] = PickEach(status["passes"], {"number", "trigger", "started", "exit_reason",
                                               "succeeded", "moved", "failed"});
  page["finished_drains"] =
      PickEach(status["finished_drains"], {"time", "hostname", "status", "moved", "seconds"});
  return page;
}

json::object EventForPage(JsonView event) {
  return Pick(event, {"time", "type", "message", "severity", "service", "node", "from", "to"});
}

json::object PlanForPage(JsonView plan) {
  return {{"nodes", PickEach(plan["nodes"],
                             {"hostname", "before", "after", "memory_before", "memory_after"})},
          {"moves", PickEach(plan["moves"], {"service", "from", "to", "interrupts"})},
          {"skipped", PickEach(plan["skipped"], {"service", "reason", "advice"})},
          {"notes", plan["notes"].Array()}};
}

json::array FindingsForPage(JsonView report) {
  return PickEach(report["findings"], {"severity", "service", "node", "reason", "advice"});
}

json::object ClusterForPage(const state::Store& store) {
  std::map<state::NodeId, TaskCounts> counts;
  for (const auto& [id, workload] : store.Workloads()) {
    const auto& service = workload->service;
    const bool marked = service.move && service.move->record.step == state::MoveStep::kMark;
    for (const auto& task : workload->tasks) {
      // A marked slot's twin fits nowhere on purpose.
      if (marked && task.node.Empty()) continue;
      // A task on a node that is down reads as running for a day.
      const auto* node = store.Find(task.node);
      if (node != nullptr && node->state == state::NodeState::kDown) continue;
      if (const auto phase = PhaseOf(task); !phase.empty()) {
        ++counts[task.node][{service.name, phase}];
      }
    }
  }

  auto sorted = store.Snap().nodes;
  std::ranges::sort(sorted, {},
                    [](const auto& node) { return std::tie(node->hostname, node->id); });
  json::array nodes;
  for (const auto& node : sorted) {
    const auto availability =
        node->MeantActive() ? state::Availability::kActive : node->availability;
    nodes.push_back(json::object{{"id", node->id.text},
                                 {"hostname", node->hostname},
                                 {"role", node->leader ? "leader" : Name(node->role)},
                                 {"availability", Name(availability)},
                                 {"state", Name(node->state)},
                                 {"tasks", TaskGroups(counts[node->id])}});
  }
  return {{"nodes", std::move(nodes)}, {"unplaced", TaskGroups(counts[{}])}};
}

}  // namespace swarmctl::cmd::ui
