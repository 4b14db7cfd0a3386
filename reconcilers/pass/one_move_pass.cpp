#include <algorithm>

#include "planning/balance/one_move.hpp"
#include "reconcilers/pass/pass.hpp"

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kOneMovePoll = std::chrono::milliseconds(100);
constexpr Duration kTimeToPauseSource = std::chrono::seconds(10);

// `swarmctl move`: one order, for the service and the node that the pass names.
class OneMovePass final : public PassStrategy {
 public:
  OneMovePass(const PassInputs& in, Pass& pass, EarlierPasses& earlier)
      : in_(in), pass_(pass), earlier_(earlier) {}
  OneMovePass(const OneMovePass&) = delete;
  OneMovePass& operator=(const OneMovePass&) = delete;
  ~OneMovePass() override { Hold({}); }

  void Step(Finish finish) override {
    if (!planned_) Plan();
    if (pass_.exit) return finish(RequeueAfter());
    const auto& move = planned_->move;
    const auto* source = in_.store.Find(move.from);
    if (ordered_) return finish(StandBy() ? Outcome(RequeueAfter{kOneMovePoll}) : Done());
    if (planned_->hold_source && source != nullptr &&
        source->availability == state::Availability::kActive) {
      if (in_.loop.Now() >= planned_at_ + kTimeToPauseSource)
        Refuse("its node could not be paused for the move");
      return finish(RequeueAfter{kOneMovePoll});
    }
    Spend(in_, pass_, {move}, scope_.Token(), [=, this](std::size_t paid) {
      ordered_ = paid > 0 && !pass_.exit;
      if (ordered_) in_.orders.Give(planned_->move, in_.loop.Now());
      finish(RequeueAfter{kOneMovePoll});
    });
  }

  // The source is paused only until the new task has a node: a drain may need its room.
  bool StandBy() override {
    if (ordered_ && holding_ && !Placed()) return true;
    Hold({});
    if (!ordered_) planned_.reset();
    return false;
  }

  void Take(const OrderResult& result) override {
    if (result.kind != OrderResult::Kind::kDone)
      pass_.summary.error = "the task did not move: " + result.cause;
    pass_.exit = pass_.exit.value_or(result.kind == OrderResult::Kind::kDone
                                         ? planning::ExitReason::kCompleted
                                         : planning::ExitReason::kBlocked);
  }

 private:
  void Plan() {
    planning::PassPolicy policy{.admission = in_.Facts()};
    AddAvoidance(in_, earlier_, pass_.trigger, {}, policy);
    auto planned =
        planning::PlanOneMove(in_.store, pass_.by_hand.service, pass_.by_hand.node, policy);
    if (!planned) return Refuse(planned.error().message);
    if (in_.settings.dry_run) return Refuse("nothing moves, since REBALANCE_DRY_RUN is set");
    planned_ = std::move(*planned);
    planned_at_ = in_.loop.Now();
    if (planned_->hold_source) Hold({planned_->move.from});
  }

  void Refuse(std::string why) {
    pass_.summary.error = std::move(why);
    pass_.exit = planning::ExitReason::kBlocked;
  }

  bool Placed() const {
    const auto* workload = in_.store.Find(planned_->move.service);
    const auto placed = [](const state::Task& task) { return task.Wanted() && !task.node.Empty(); };
    return workload == nullptr ||
           std::ranges::count_if(workload->tasks, placed) > workload->service.replicas;
  }

  // Under no service's name, since the service reconciler has holds of its own for that.
  void Hold(std::set<state::NodeId> nodes) {
    holding_ = !nodes.empty();
    in_.holds.Set({}, {std::move(nodes), true});
  }

  const PassInputs& in_;
  Pass& pass_;
  EarlierPasses& earlier_;
  std::optional<planning::OneMove> planned_;
  Time planned_at_;
  bool ordered_ = false;
  bool holding_ = false;
  Scope scope_;
};

}  // namespace

std::unique_ptr<PassStrategy> MakeOneMovePass(const PassInputs& in, Pass& pass,
                                              EarlierPasses& earlier) {
  return std::make_unique<OneMovePass>(in, pass, earlier);
}

}  // namespace swarmctl::reconcilers
