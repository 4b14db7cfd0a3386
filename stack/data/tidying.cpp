#include "stack/data/tidying.hpp"

#include <algorithm>

#include "planning/model/keeping.hpp"
#include "stack/data/edits.hpp"
#include "stack/data/kept.hpp"
#include "stack/data/local_data.hpp"
#include "stack/live/fields.hpp"
#include "stack/rollout/health.hpp"
#include "stack/rollout/task_count.hpp"

namespace swarmctl::stack {
namespace {

// With `all`, also one that Swarm has not told to stop yet.
bool HasTaskToExit(const Live& service, const StackTasks& stack_tasks, bool all) {
  return std::ranges::any_of(stack_tasks.Of(service), [&](const state::Task& task) {
    return MayBeWriting(task, stack_tasks.nodes) && (all || !task.Wanted());
  });
}

bool EditsStay(const Live& service, const state::MoveRecord& record, const TidyingTerms& terms) {
  if (ModeOf(service.Spec()) != "Replicated") return true;
  const auto owners = ServiceOfSpec(service.Name(), WithoutEdits(service).value(), terms.rules);
  return StaysWithData(planning::ChooseLocalData(owners, {})) && Confines(record.edits) &&
         record.scaled_down == 0;
}

}  // namespace

Tidying NextTidying(const Live& service, const StackTasks& stack_tasks, const TidyingTerms& terms) {
  auto record = EditsOn(JsonView(service.raw));
  // Any write would run a job again.
  if (!record || IsJob(service.Spec()) || !WithoutEdits(service)) return {};
  ++record->writes;
  if (std::exchange(record->edits.unplaceable, false)) {
    if (HasTaskToExit(service, stack_tasks, true)) return {Tidying::kWait};
    if (ModeOf(service.Spec()) == "Global") record->edits.excluded.clear();
    return {Tidying::kRestart, *record};
  }
  const bool stays = EditsStay(service, *record, terms);
  const auto previous = EditsOnPreviousSpec(JsonView(service.raw));
  const bool rollback_would_stop = previous && previous->edits.unplaceable;
  if ((stays && !rollback_would_stop && !record->edits.updater) || FindKept(service, stack_tasks)) {
    return {};
  }
  const auto health = JudgeService(service, stack_tasks, terms.must_complete);
  const bool runs = CountTasks(service, stack_tasks, terms.must_complete).Enough();
  if (!terms.converged && (health.failing || record->scaled_down > 0)) return {Tidying::kLeave};
  const auto rollout = JsonView(service.raw)["UpdateStatus"]["State"].Text();
  // Swarm may call its rollback complete while the restored task waits out its restart delay.
  const bool returning = terms.restarted || rollout == "rollback_completed";
  if (!runs) return {returning ? Tidying::kWait : Tidying::kLeave};
  const bool rolling = rollout == "updating" || rollout == "rollback_started";
  if (HasTaskToExit(service, stack_tasks, false) ||
      (!terms.converged && (rolling || !health.proven))) {
    return {Tidying::kWait};
  }
  record->edits.updater.reset();
  record->deadline = stack_tasks.read_at;
  return {stays ? Tidying::kRewrite : Tidying::kRelease, *record};
}

}  // namespace swarmctl::stack
