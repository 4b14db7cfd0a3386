#pragma once

#include <gmock/gmock.h>

#include "stack/rollout/convergence.hpp"

namespace swarmctl::stack {

class Rollout : public testing::Test {
 protected:
  using seconds = std::chrono::seconds;

  json::object Template(const std::string& image) const {
    return {{"ContainerSpec", json::object{{"Image", image}}}, {"RestartPolicy", restart_policy}};
  }

  void Monitor(seconds period) {
    ObjectAt(ObjectAt(service.raw, "Spec"), "UpdateConfig")["Monitor"] = Duration(period).count();
  }

  // The task ends, and Swarm makes a successor that waits out the restart delay.
  void AddEndedAndDelayed(const std::string& end) {
    AddTask(1, end);
    AddTask(1, "ready")["DesiredState"] = "ready";
  }

  void Want(int replicas, const std::string& image = "new") {
    auto& spec = ObjectAt(service.raw, "Spec");
    spec["TaskTemplate"] = Template(image);
    ObjectAt(ObjectAt(spec, "Mode"), "Replicated")["Replicas"] = replicas;
  }

  void Status(const std::string& state) {
    service.raw["UpdateStatus"] = {{"State", state}, {"StartedAt", "t"}, {"Message", state}};
  }

  json::object& AddTask(int slot, const std::string& state, const std::string& image = "new") {
    nodes.try_emplace("n" + std::to_string(slot), state::Node{.state = state::NodeState::kReady});
    const bool stopped = state == "failed" || state == "complete";
    return tasks.emplace_back(json::object{
        {"ID", std::to_string(++serial)},
        {"ServiceID", "s"},
        {"NodeID", "n" + std::to_string(slot)},
        {"Slot", slot},
        {"CreatedAt", FormatTimestamp(WallTime(seconds(60 + serial)))},
        {"Spec", Template(image)},
        {"DesiredState", stopped ? "shutdown" : "running"},
        {"Status", {{"State", state}, {"Err", state == "failed" ? "exit of " + image : ""}}}});
  }

  // As a new leader does, to every task that there is.
  void FailOver() {
    const json::object network{{"Version", {{"Index", ++serial}}},
                               {"CreatedAt", FormatTimestamp(WallTime())},
                               {"UpdatedAt", FormatTimestamp(WallTime(seconds(60 + serial)))}};
    for (auto& task : tasks) {
      task["NetworksAttachments"] = json::array{json::object{{"Network", network}}};
    }
  }

  void LastTaskIs(const std::string& state) { ObjectAt(tasks.back(), "Status")["State"] = state; }

  StackTasks Read() const {
    StackTasks read{.read_at = WallTime(std::chrono::hours(1))};
    for (const auto& task : tasks) EXPECT_TRUE(read.Add(task));
    for (auto [id, node] : nodes) {
      node.id = {id};
      read.nodes.Put(std::make_shared<state::Node>(node));
    }
    return read;
  }

  // What the watch says after this much more time.
  std::string After(seconds passed) {
    const auto verdict = watch.Observe(service, Read(), now += passed);
    return std::array{"waiting: ", "converged: ", "failed: ", "kept: ", "crashing: "}.at(
               verdict.state) +
           verdict.text;
  }

  json::object restart_policy;
  Live service{Kind::kService, {{"ID", "s"}}};
  std::vector<json::object> tasks;
  std::map<std::string, state::Node> nodes;  // By ID.
  RolloutWatch watch{nullptr, {}, {.written = true}};
  Time now;
  int serial = 0;
};

}  // namespace swarmctl::stack
