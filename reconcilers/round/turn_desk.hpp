#pragma once

#include <deque>

#include "planning/round/round_steps.hpp"
#include "reconcilers/round/round_inputs.hpp"
#include "reconcilers/work/waiting_caller.hpp"

namespace swarmctl::reconcilers {

// Answers the nodes that ask for a turn. A node asks again and again until it is told to reboot,
// which shows that it still wants to, and lets any leader answer.
class TurnDesk {
 public:
  using Write = std::function<void(const state::Round&, Callback<void>)>;

  explicit TurnDesk(const RoundInputs& inputs) : in_(inputs) {}

  void Ask(Caller node, std::stop_token caller, Reply<TurnReport> reply);
  bool Any() const { return !asking_.empty(); }
  // When the node whose turn it is last asked.
  std::optional<Time> HeardAt() const { return heard_at_; }

  // Answers the first caller, from a record and nodes that have just been read. `watches` are those
  // of the open round.
  void Serve(const std::map<state::NodeId, planning::NodeWatch>& watches, const Write& write,
             const Finish& finish);
  void RefuseAll(const Refused& refusal);

 private:
  struct Asking {
    Caller node;
    WaitingCaller<TurnReport> caller;
  };

  void Open(const state::NodeId& id, bool relisted, const Write& write, const Finish& finish);
  void Decided(const state::NodeId& id, const Answer<state::Round>& turn, bool relisted,
               const Write& write, const Finish& finish);
  void Continue(state::Round round, Time step_began, const Write& write, const Finish& finish);
  void Tell(Answer<TurnReport> answer, const Finish& finish);
  void TellOnceWritten(const state::Round& round, Answer<TurnReport> answer, const Write& write,
                       const Finish& finish);

  const RoundInputs& in_;
  std::deque<Asking> asking_;
  std::optional<Time> heard_at_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
