#pragma once

#include <functional>

#include "planning/round/round_plan.hpp"
#include "state/request.hpp"
#include "test/support/rig.hpp"

namespace swarmctl::test {

// The cluster as a command would read it now.
state::Store ReadStore(const SimSwarm& swarm);
std::optional<state::Round> ReadRound(const Rig& rig);
void WriteRound(Rig& rig, const state::Round& round);
void CancelRound(Rig& rig);
// Leaves a request as a command does, under a name that ends in `name`.
void PutRequest(Rig& rig, const std::string& name, const state::Request& request);

// Plays the part of `swarmctl roll`, with the same decisions. Destroying it is a kill -9.
class SimRunner {
 public:
  struct Exit {
    Duration after = std::chrono::seconds(1);
    int code = 0;
  };
  using Command = std::function<Exit(const std::string& node)>;

  // Resumes the open round, or begins one.
  SimRunner(Rig& rig, Command command, const planning::NodeSelection& selection = {},
            state::Round settings = {});

  // The round has ended or stopped.
  bool Left() const { return left_; }

 private:
  void Tick();

  Rig& rig_;
  Command command_;
  WallTime began_;
  int running_ = 0;
  std::map<state::NodeId, int> exits_;
  int unheard_ = 0;
  bool left_ = false;
  Scope scope_;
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
