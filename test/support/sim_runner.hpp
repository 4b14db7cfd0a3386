#pragma once

#include <functional>

#include "operations/roll/roll.hpp"
#include "planning/round/round_plan.hpp"
#include "state/request.hpp"
#include "test/support/rig.hpp"
#include "test/support/sim_command.hpp"
#include "test/support/sim_console.hpp"

namespace swarmctl::test {

// The cluster as a command would read it now.
state::Store ReadStore(const SimSwarm& swarm);
std::optional<state::Round> ReadRound(const Rig& rig);
void WriteRound(Rig& rig, const state::Round& round);
void CancelRound(Rig& rig);
// Leaves a request as a command does, under a name that ends in `name`.
void PutRequest(Rig& rig, const std::string& name, const state::Request& request);

// The real `swarmctl roll`, with commands that take simulated time. It reaches the Swarm through
// whichever manager is up. Destroying it is a kill -9.
class SimRunner {
 public:
  struct Exit {
    Duration after = std::chrono::seconds(1);
    int code = 0;
  };
  using Command = std::function<Exit(const std::string& node)>;

  // Resumes the open round, or begins one.
  SimRunner(Rig& rig, const Command& command, const planning::NodeSelection& selection = {},
            const state::Round& settings = {});

  // It has exited.
  bool Left() const { return process.Ended(); }

  bool begun = false;  // It has written the round.
  SimConsole console;
  operations::Rolled rolled;
  SimCommand process;
};

// Plays the part of a node's reboot timer, for one turn.
class TurnTaker {
 public:
  TurnTaker(Rig& rig, const std::string& node, std::function<void()> reboot);

  bool Over() const { return rebooted || refusal; }

  bool rebooted = false;
  std::optional<reconcilers::Refused> refusal;

 private:
  void Ask();

  Rig& rig_;
  reconcilers::Caller caller_;
  std::function<void()> reboot_;
  Scope call_;
  Scope scope_;
};

}  // namespace swarmctl::test
