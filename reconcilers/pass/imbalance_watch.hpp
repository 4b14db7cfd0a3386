#pragma once

#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {

// After a change of leader there are no figures until each agent has found the new one.
inline constexpr Duration kTimeForAgents = std::chrono::seconds(30);

// The trigger `imbalance`. It looks at the cluster after each relist, and says when an imbalance
// has lasted for REBALANCE_IMBALANCE_DELAY.
class ImbalanceWatch {
 public:
  ImbalanceWatch(const PassInputs& in, EarlierPasses& earlier)
      : in_(in), earlier_(earlier), began_(in.loop.Now()) {}

  // Call it only while no pass runs.
  void Look();
  // The nodes that have had too much for long enough, if a pass could now take something from them.
  const std::set<state::NodeId>& Due() const { return due_; }
  // A pass has begun, so what was seen is out of date.
  void Interrupt();
  // A pass has had its try. What it left must last for the delay again.
  void StartAgain();
  // For the status. Empty if the cluster is even.
  std::string Describe() const;

 private:
  struct Finding {
    std::map<state::NodeId, WallTime> since;
    std::set<state::NodeId> due;
  };

  std::optional<planning::PassPolicy> Policy() const;
  void Take(Finding finding);

  const PassInputs& in_;
  EarlierPasses& earlier_;
  Time began_;
  std::set<state::NodeId> due_;
  bool looking_ = false;
  Scope timer_;
  Scope look_;
};

}  // namespace swarmctl::reconcilers
