#pragma once

#include "planning/balance/smoothing.hpp"
#include "test/simulation/scenario.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {

inline constexpr double kMiB = 1 << 20;

// A scenario whose workers can run agents, and whose operator can pause and move.
class Balancing : public Scenario {
 protected:
  Balancing() {
    settings.poll_interval = 30s;
    settings.trigger_on_imbalance = true;
    swarm.OnChange(watching_.Token(), [this](const Change& change) {
      if (change.kind != Change::Kind::kService) return;
      if (!swarm.Service(change.id).current->View()["Labels"]["swarmctl.move"]) {
        moving_.erase(change.id);
      } else if (moving_.insert(change.id).second) {
        move_starts.push_back(loop.WallNow());
      }
    });
  }

  void SetClock(std::string_view time) {
    loop.JumpWallClock(ParseTimestamp(time).value() - loop.WallNow());
  }

  // Makes the agents the memory signal.
  void StartAgents() {
    settings.phase = planning::Phase::kUntilEven;
    settings.agent_is_signal = true;
    Report();
  }

  // Leaves a request as a command does, and gives the leader's answer.
  json::object Ask(state::Request request) {
    const auto read = [&] {
      return state::DecodeRequest(Configs(state::kRequestLabel).at(0).record).value();
    };
    const auto name = std::to_string(++requests_);
    for (int n = 0; n < 300 && !request.answers; ++n) {
      ++request.asked;
      PutRequest(*this, name, request);
      loop.RunFor(1s);
      request = read();
    }
    swarm.RemoveConfig(Configs(state::kRequestLabel).at(0).name);
    return request.answers.value().at(0).as_object();
  }
  json::object Pause(std::optional<Duration> span = {}) {
    return Ask({.command = state::Request::Command::kPause, .pause_for = span});
  }

  // What one task uses now.
  std::function<state::Use(const SimService&, const SimTask&)> use = [](auto& service, auto&) {
    return state::Use{(service.name.starts_with("heavy") ? 1200 : 100) * kMiB, 0.01};
  };
  std::map<std::string, state::Use> outside_tasks;  // By hostname.
  std::set<std::string> silent;                     // The nodes whose agent has stopped.
  std::vector<WallTime> move_starts;                // As Swarm saw them.

 private:
  void Report() {
    loop.After(10s, watching_.Token(), [this] { Report(); });
    if (swarm.State().leader.empty() || !Leader().Running()) return;
    for (const auto& [id, node] : swarm.State().nodes) {
      if (node.machine.manager || !node.alive || silent.contains(node.machine.hostname)) continue;
      state::UsageReport reading{outside_tasks[node.machine.hostname]};
      for (const auto& [service_id, service] : swarm.State().services) {
        for (const auto& [serial, task] : service.tasks) {
          if (task.node != id || task.state != TaskState::kRunning) continue;
          const auto one = reading.containers[serial] = use(service, task);
          reading.node = {reading.node.memory_bytes + one.memory_bytes,
                          reading.node.cpus + one.cpus};
        }
      }
      (void)Leader().Controller().ReportUsage(CallerAt(id),
                                              smoothers_[id].Add(reading, loop.Now()));
    }
  }

  std::map<std::string, planning::Smoother> smoothers_;
  std::set<std::string> moving_;
  int requests_ = 0;
  Scope watching_;
};

}  // namespace swarmctl::test
