#pragma once

#include "test/simulation/storm/referee.hpp"
#include "test/support/machines.hpp"

namespace swarmctl::test {

// Holds the controllers to what may be restarted and removed, from the Swarm's own truth.
class NodeReferee {
 public:
  NodeReferee(Rig& rig, const Machines& machines, Referee& referee, Findings& findings);

  // A command is about to be run for the node, or the node has been told to reboot.
  void JudgeRestart(const std::string& id);

 private:
  void Notice(const Change& change);
  void JudgeRemoval(const SimNode& node);

  Rig& rig_;
  const Machines& machines_;
  Referee& referee_;
  Findings& findings_;
  std::map<std::string, Time> down_since_;
  std::set<std::string> marked_;
  Scope scope_;
};

}  // namespace swarmctl::test
