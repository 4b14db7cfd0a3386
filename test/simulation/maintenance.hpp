#pragma once

#include "test/simulation/scenario.hpp"
#include "test/support/machines.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {

// A scenario with a fourth worker, whose machines can be rebooted.
class Maintenance : public Scenario {
 protected:
  using Step = state::RoundNode::Step;

  Maintenance() {
    swarm.Join({.hostname = "w4"});
    loop.RunFor(1h);
  }

  // As `ssh reboot`: it returns at once, and the node goes down a little later.
  SimRunner::Exit Reboot(const std::string& node) {
    NoteCommand(node);
    machines.Reboot(node, 5s, 40s);
    return {};
  }
  void NoteCommand(const std::string& node) {
    commands.push_back(swarm.Node(node).machine.hostname);
  }

  void StartRoll(const planning::NodeSelection& selection = {},
                 const state::Round& settings_of_round = {}) {
    runner.emplace(
        *this, [this](const std::string& node) { return command(node); }, selection,
        settings_of_round);
    EXPECT_TRUE(loop.RunUntil([&] { return runner->begun || runner->Left(); }));
  }

  state::Round AwaitRoll() {
    EXPECT_TRUE(loop.RunUntil([&] { return runner->Left(); }, 1h));
    return ReadRound(*this).value();
  }
  state::Round Roll(const planning::NodeSelection& selection = {},
                    const state::Round& settings_of_round = {}) {
    StartRoll(selection, settings_of_round);
    return AwaitRoll();
  }

  Step StepOf(std::string_view node) const {
    return ReadRound(*this)->Find({swarm.Node(node).id})->step;
  }
  // Looks five times a second, since decoding the record after every event would be slow.
  [[nodiscard]] bool Eventually(const std::function<bool()>& holds, Duration limit = 30min) {
    for (const auto end = loop.Now() + limit; !holds(); loop.RunFor(200ms)) {
      if (loop.Now() >= end) return false;
    }
    return true;
  }
  [[nodiscard]] bool AwaitEnd() {
    return Eventually([&] { return !ReadRound(*this)->Open(); });
  }
  std::string AvailabilityOf(std::string_view node) const {
    return std::string(swarm.Node(node).Availability());
  }
  bool Listed(std::string_view node) const { return swarm.State().Node(node) != nullptr; }

  Machines machines{*this};
  SimRunner::Command command = std::bind_front(&Maintenance::Reboot, this);
  std::vector<std::string> commands;  // The nodes that it was run for, in order.
  std::optional<SimRunner> runner;
};

}  // namespace swarmctl::test
