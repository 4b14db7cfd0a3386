#include "test/simulation/storm/leavers.hpp"

namespace swarmctl::test {

using namespace std::chrono_literals;

void Leavers::Add(const std::string& node, bool by_operator) {
  referee_.NoteDrainAsked(node, by_operator);
  rig_.Trace(by_operator ? "an operator drains " + node : node + " asks to be drained");
  Ask(leavers_.insert(leavers_.end(),
                      {.node = node, .caller = rig_.CallerAt(node), .by_operator = by_operator}));
}

void Leavers::Ask(std::list<Leaver>::iterator leaver) {
  if (leaver->drain && leaver->asked->Life() != leaver->life) leaver->drain.reset();
  if (leaver->drain && leaver->drain->answer) {
    const auto drain = std::move(leaver->drain);
    referee_.JudgeDrain(leaver->node, *drain);
    const auto* report = drain->Report();
    const bool failed = report != nullptr
                            ? report->status != reconcilers::DrainStatus::kDrained
                            : drain->Refused()->why != planning::Refusal::kUnavailable;
    if (leaver->by_operator && failed) {
      leavers_.erase(leaver);
      return;
    }
    if (report != nullptr) return Leave(leaver);
  }
  const auto longest =
      2 * rig_.settings.drain_timeout + (leaver->by_operator ? Duration(2min) : Duration());
  if (leaver->drain && rig_.loop.Now() - leaver->since > longest) {
    referee_.Violate("late drain: no answer for " + leaver->node);
    return Leave(leaver);
  }
  auto& instance = rig_.instances[leaver->tries % rig_.instances.size()];
  if (!leaver->drain && ++leaver->tries > 0 && instance.Running()) {
    leaver->asked = &instance;
    leaver->life = instance.Life();
    leaver->since = rig_.loop.Now();
    leaver->drain = leaver->by_operator ? instance.Drain(reconcilers::Named{leaver->node},
                                                         {.timeout = rig_.settings.drain_timeout})
                                        : instance.Drain(leaver->caller);
  }
  rig_.loop.After(100ms, scope_.Token(), [this, leaver] { Ask(leaver); });
}

void Leavers::Leave(std::list<Leaver>::iterator leaver) {
  on_answer_(leaver->node, leaver->caller);
  leavers_.erase(leaver);
}

}  // namespace swarmctl::test
