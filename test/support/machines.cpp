#include "test/support/machines.hpp"

namespace swarmctl::test {

using namespace std::chrono_literals;

Machines::Machines(Rig& rig) : rig_(rig) { StartControllers(); }

void Machines::Reboot(const std::string& node, Duration delay, Duration downtime) {
  const auto id = rig_.swarm.Node(node).id;
  rebooting_.insert(id);
  rig_.loop.After(delay, scope_.Token(), [=, this] {
    if (rig_.swarm.State().Node(id) == nullptr) return;
    rig_.Trace(id + " goes down");
    if (rig_.swarm.State().leader == id)
      rig_.loop.After(election, scope_.Token(), [this] { Elect(); });
    rig_.swarm.Kill(id);
    for (auto& instance : rig_.instances) {
      if (rig_.swarm.Node(instance.name).id != id) continue;
      instance.Crash();
      stopped_.insert(&instance);
    }
  });
  rig_.loop.After(delay + downtime, scope_.Token(), [=, this] {
    rebooting_.erase(rebooting_.find(id));
    if (rig_.swarm.State().Node(id) != nullptr) rig_.swarm.Revive(id);
  });
}

void Machines::Elect() {
  if (!rig_.swarm.State().leader.empty()) return;
  std::string winner;
  for (const auto& instance : rig_.instances) {
    if (rig_.swarm.Node(instance.name).alive && (winner.empty() || instance.name == favourite))
      winner = instance.name;
  }
  rig_.swarm.Elect(winner);
}

void Machines::StartControllers() {
  std::erase_if(stopped_, [&](Instance* instance) {
    const auto& node = rig_.swarm.Node(instance->name);
    const bool starts = node.alive && node.Availability() == "active";
    if (starts) instance->Start();
    return starts;
  });
  rig_.loop.After(1s, scope_.Token(), [this] { StartControllers(); });
}

}  // namespace swarmctl::test
