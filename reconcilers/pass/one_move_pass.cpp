#include <algorithm>

#include "planning/balance/one_move.hpp"
#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {
namespace {

// `swarmctl move`. Its intent is like any other; it has a pass because operators find it, and
// cancel it, among the passes.
class OneMovePass final : public PassStrategy {
 public:
  OneMovePass(const PassInputs& in, Pass& pass, EarlierPasses& earlier)
      : in_(in), pass_(pass), earlier_(earlier) {}

  void Step(Finish finish) override {
    if (!in_.intents.OfPass().empty()) return finish(Done());
    planning::PassPolicy policy{.admission = in_.Facts()};
    AddAvoidance(in_, earlier_, pass_.trigger, {}, policy);
    auto planned = planning::PlanOneMove(in_.store, pass_.by_hand.service, pass_.by_hand.node,
                                         pass_.by_hand.to, policy);
    if (planned && in_.settings.dry_run)
      planned = Error{"nothing moves, since REBALANCE_DRY_RUN is set"};
    if (!planned) {
      pass_.summary.error = planned.error().message;
      pass_.exit = planning::ExitReason::kBlocked;
      return finish(RequeueAfter());
    }
    const planning::MoveIntent intent{.move = planned->move,
                                      .source = planning::MoveIntent::Source::kOperator,
                                      .pause_source = planned->hold_source};
    Spend(in_, pass_, {intent.move}, scope_.Token(), [=, this](std::size_t paid) {
      if (paid > 0 && !pass_.exit) in_.intents.Give(intent, in_.loop.Now());
      finish(RequeueAfter());
    });
  }

  void Take(const IntentResult& result) override {
    if (result.kind != IntentResult::Kind::kDone)
      pass_.summary.error = "the task did not move: " + result.cause;
    pass_.exit = pass_.exit.value_or(result.kind == IntentResult::Kind::kDone
                                         ? planning::ExitReason::kCompleted
                                         : planning::ExitReason::kBlocked);
  }

 private:
  const PassInputs& in_;
  Pass& pass_;
  EarlierPasses& earlier_;
  Scope scope_;
};

}  // namespace

std::unique_ptr<PassStrategy> MakeOneMovePass(const PassInputs& in, Pass& pass,
                                              EarlierPasses& earlier) {
  return std::make_unique<OneMovePass>(in, pass, earlier);
}

}  // namespace swarmctl::reconcilers
