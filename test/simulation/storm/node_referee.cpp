#include "test/simulation/storm/node_referee.hpp"

#include <fmt/core.h>

#include "test/support/sim_runner.hpp"

namespace swarmctl::test {
namespace {

bool KeptOn(const SimService& service, const std::string& node) {
  const auto label = service.current->View()["Labels"]["swarmctl.move"].Text();
  return label.find(R"("step":"keep")") != std::string_view::npos &&
         label.find(node, label.find(R"("from")")) < label.find(']', label.find(R"("from")"));
}

bool HasVolume(const SimService& service) {
  return !!service.current->Task()["ContainerSpec"]["Mounts"];
}

// Its slot has yet to start a task elsewhere. The volumes' referee knows which other copies matter.
bool LastRanOn(const SimService& service, const std::string& node) {
  std::map<std::int64_t, std::string> last;
  for (const auto& [serial, task] : service.tasks) {
    if (task.state >= TaskState::kStarting && !task.node.empty()) last[task.slot] = task.node;
  }
  return std::ranges::any_of(service.tasks, [&](const auto& entry) {
    return entry.second.Wanted() && last[entry.second.slot] == node;
  });
}

}  // namespace

NodeReferee::NodeReferee(Rig& rig, const Machines& machines, Referee& referee, Findings& findings)
    : rig_(rig), machines_(machines), referee_(referee), findings_(findings) {
  rig.swarm.OnChange(scope_.Token(), [this](const Change& change) { Notice(change); });
}

void NodeReferee::Notice(const Change& change) {
  if (change.kind != Change::Kind::kNode) return;
  const auto& node = rig_.swarm.Node(change.id);
  if (change.action == "remove") return JudgeRemoval(node);
  if (node.Down()) {
    down_since_.emplace(node.id, rig_.loop.Now());
  } else {
    down_since_.erase(node.id);
  }
  if (node.machine.manager && node.Availability() == "drain")
    referee_.Violate("drained the manager " + node.id);
  if (node.Labels()["swarmctl.round"] || node.Labels()["swarmctl.retired"]) {
    if (marked_.insert(node.id).second)
      referee_.NoteDrainAsked(node.id, node.Labels()["swarmctl.drain"].Text().find(
                                           R"("waits":true)") != std::string_view::npos);
  } else if (marked_.erase(node.id) > 0) {
    referee_.NoteDrainOver(node.id);
  }
}

void NodeReferee::JudgeRestart(const std::string& id) {
  const auto& node = rig_.swarm.Node(id);
  const auto wrong = [&](std::string_view why) {
    referee_.Violate(fmt::format("restarted {}, {}", id, why));
  };
  ++findings_
        .counts[node.machine.manager ? "work: restarts of managers" : "work: restarts of workers"];
  if (ReadRound(rig_)->Find({id})->Finished()) wrong("which was done");
  if (node.Availability() == "active") wrong("which is active");
  for (const auto& [other_id, other] : rig_.swarm.State().nodes) {
    if (node.machine.manager && other.machine.manager && other_id != id &&
        (!other.alive || machines_.Rebooting(other_id)))
      wrong("and so lost quorum, since " + other_id + " is away");
  }
  for (const auto& [service_id, service] : rig_.swarm.State().services) {
    for (const auto& [serial, task] : service.tasks) {
      if (task.node == id && task.slot != 0 && task.Serving() && !HasVolume(service))
        wrong("which runs " + service.name);
    }
  }
}

void NodeReferee::JudgeRemoval(const SimNode& node) {
  const auto wrong = [&](std::string_view why) {
    referee_.Violate(fmt::format("removed {}, {}", node.id, why));
  };
  const bool retired = !!node.Labels()["swarmctl.retired"];
  ++findings_.counts[retired ? "work: retired workers removed" : "work: workers reaped"];
  if (node.machine.manager) wrong("a manager");
  if (node.alive && !node.Down()) wrong("which is alive");
  if (node.alive && node.Down())
    findings_.Excuse("a machine was back, but had yet to report to Swarm");
  if (node.Labels()["swarmctl.round"]) wrong("which is in a round");
  const bool joined_again = std::ranges::any_of(rig_.swarm.State().nodes, [&](const auto& other) {
    return other.first != node.id && other.second.machine.address == node.machine.address;
  });
  if (!retired && !joined_again &&
      rig_.loop.Now() - down_since_.at(node.id) < rig_.settings.reap_after)
    wrong("too soon");
  for (const auto& [id, service] : rig_.swarm.State().services) {
    if (KeptOn(service, node.id) ||
        (!retired && !joined_again && HasVolume(service) &&
         service.current->View()["Labels"]["swarmctl.local-data"].Text() != "move" &&
         LastRanOn(service, node.id)))
      wrong("which has the data of " + service.name);
  }
}

}  // namespace swarmctl::test
