#pragma once

#include <list>

#include "planning/copy/copy_plan.hpp"
#include "reconcilers/control.hpp"
#include "reconcilers/copy/copy_reconciler.hpp"
#include "state/request.hpp"

namespace swarmctl::reconcilers {

// Turns what is asked of the controller into copies in the record, and keeps the caller waiting.
// A caller that hangs up gets no answer, and its copies go on.
class CopyDesk {
 public:
  CopyDesk(const CopyInputs& inputs, const CopyReconciler& reconciler)
      : in_(inputs), reconciler_(reconciler) {}

  // Copies come before the node is paused, since a paused node can start no copier. `drain` is
  // given what remains of the timeout, and what became of the copies. A drain with a deadline goes
  // on as soon as they have begun, and any other once they have ended well.
  using Drain = std::function<void(const DrainOptions&, CopyAnswer)>;
  void BeforeDrain(const Target& target, const DrainOptions& options, const std::stop_token& caller,
                   const Drain& drain, const std::function<void(Refused)>& refuse);

  // Answers a request to move, to cancel a copy or to prune. For a move that needs no copy, the
  // answer is nothing.
  void Serve(const std::string& name, const state::Request& request, const std::stop_token& caller,
             const Reply<std::optional<CopyAnswer>>& reply);

  // Makes a move of a pass as a copy, and gives the pass its result.
  void ForPass(const planning::Move& move);

  void CancelCopiesOff(const state::NodeId& node);
  void RefuseAll(const Refused& refusal);

 private:
  // One who waits. Destroying it stops all that was started for it.
  struct Visit {
    std::stop_token caller;
    std::function<void(Refused)> refuse;
    std::set<std::string> copies;
    bool prunes = false;
    CopyAnswer answer;
    Scope scope;
  };
  using Visitor = std::list<Visit>::iterator;

  Visitor Welcome(std::stop_token caller, std::function<void(Refused)> refuse);
  void Refuse(Visitor visit, Refusal why, std::string message);
  // Ends the visit, and gives `then` its answer unless the caller has gone.
  void Conclude(Visitor visit, const std::function<void(CopyAnswer)>& then);

  void PlanForDrain(Visitor visit, planning::CopyWish wish, const DrainOptions& options,
                    std::optional<WallTime> deadline, const std::function<void()>& then);
  void Move(Visitor visit, const std::string& name, const state::Request& request,
            const std::function<void(std::optional<CopyAnswer>)>& then);
  void FollowForPass(Visitor visit, const planning::Move& move);
  void Cancel(Visitor visit, const std::string& service, const std::function<void()>& then);
  void Prune(Visitor visit, const std::vector<std::string>& ids, const std::function<void()>& then);
  void Relist(Visitor visit, const Callback<void>& then, int tries = 3);
  void Store(Visitor visit, const CopyKeeper::Edit& edit, const Callback<void>& then,
             int tries = 5);
  void Await(Visitor visit, const std::function<bool()>& done, const std::function<void()>& then);
  void AwaitEnd(Visitor visit, const std::function<void()>& then);
  bool IsTidying(const Visit& visit) const;

  const CopyInputs& in_;
  const CopyReconciler& reconciler_;
  std::list<Visit> visits_;
};

}  // namespace swarmctl::reconcilers
