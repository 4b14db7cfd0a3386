#include "test/simulation/storm/last_passes.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;
using reconcilers::Status;

// Returns whether any label changed.
bool PutEveryWorkerInZoneA(SimSwarm& swarm) {
  bool changed = false;
  for (const auto& [id, node] : swarm.State().nodes) {
    if (node.machine.manager || node.Labels()["zone"].Text() == "a") continue;
    swarm.EditNode(id, [](json::object& spec) { FieldAt(spec, "Labels/zone") = "a"; });
    changed = true;
  }
  return changed;
}

// Counts the Swarm's commits for as long as it lives.
struct Commits {
  explicit Commits(SimSwarm& swarm) {
    swarm.OnChange(scope.Token(), [this](const Change&) { ++count; });
  }

  std::int64_t count = 0;
  Scope scope;
};

void JudgePass(Rig& rig, Referee& referee, Findings& findings, bool relabelled) {
  // The owners' last repairs may still be rolling out, and a machine may have yet to come back.
  Commits commits(rig.swarm);
  for (int looks = 0; looks < 12 && (looks == 0 || std::exchange(commits.count, 0) > 0); ++looks) {
    rig.loop.RunFor(5s);
  }
  auto& controller = rig.Leader().Controller();
  controller.Rebalance();
  if (!rig.AwaitLog("rebalance complete", rig.Logs("rebalance complete").size() + 1)) {
    return referee.Violate("a pass did not end in a calm cluster");
  }
  const auto status = controller.CurrentStatus();
  const auto& pass = status.passes.at(0);
  commits.count = 0;
  const auto plan = rig.Plan();
  if (commits.count > 0 || pass.exit_reason.empty()) {
    return findings.Excuse("the cluster changed under a last pass");
  }
  ++findings.counts[fmt::format("work: last passes {}{}", pass.exit_reason,
                                relabelled ? " after new labels" : "")];
  for (const auto& move : plan.moves) {
    const auto skip = std::ranges::find(status.skipped, move.service, &Status::Skip::service);
    if (pass.exit_reason == "balanced" || skip == status.skipped.end()) {
      return referee.Violate(
          fmt::format("false result: {}, but plan would move {}", pass.exit_reason, move.service));
    }
    // With new labels, no move of an earlier pass is a reason to hold anything back.
    if (relabelled && pass.moved == 0 && skip->reason == "moved_recently") {
      return referee.Violate("stale memory: an earlier pass still holds back " + move.service);
    }
  }
}

}  // namespace

void RunLastPasses(Rig& rig, Referee& referee, Findings& findings) {
  // `plan` lists every task under force-update, balanced or not.
  if (rig.settings.rebalance_strategy != planning::RebalanceStrategy::kMinimal) return;
  JudgePass(rig, referee, findings, false);
  const bool relabelled = PutEveryWorkerInZoneA(rig.swarm);
  JudgePass(rig, referee, findings, relabelled);
}

}  // namespace swarmctl::test
