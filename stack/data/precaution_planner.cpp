#include "stack/data/precaution_planner.hpp"

#include <algorithm>

#include "planning/data/homes.hpp"
#include "planning/data/pins.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/staying.hpp"
#include "stack/data/edits.hpp"
#include "stack/data/local_data.hpp"
#include "stack/rollout/task_count.hpp"

namespace swarmctl::stack {

bool IsWrittenTo(const state::DataMount& mount) { return mount.Lasts() && mount.writable; }

state::DataMounts WrittenByBoth(const state::Service& one, const state::Service& other) {
  auto both = one.mounts;
  std::erase_if(both, [&](const state::DataMount& mount) {
    return !IsWrittenTo(mount) || std::ranges::none_of(other.mounts, [&](const auto& theirs) {
      return IsWrittenTo(theirs) && planning::NameForSlot(theirs, other.name, 1) ==
                                        planning::NameForSlot(mount, one.name, 1);
    });
  });
  return both;
}

PrecautionPlanner::PrecautionPlanner(Step& step, const state::Store& store, Planning& planning)
    : step_(step),
      store_(store),
      planning_(planning),
      live_(planning.cluster.Find(Kind::kService, step.name)),
      wanted_(ServiceOfSpec(step.name, step.spec, store.Rules())),
      deployed_{store} {
  if (live_ == nullptr) return;
  old_spec_ = WithoutEdits(*live_).value();
  old_ = ServiceOfSpec(step.name, old_spec_, store.Rules());
  if (const auto* workload = store.Find(state::ServiceId{live_->Id()})) tasks_ = workload->tasks;
  deployed_.pin = EditsOn(JsonView(live_->raw));
  deployed_.replaces_tasks = ReplacesTasks();
  if (step.action == Action::kRecreate) return;
  deployed_.tasks = tasks_;
  deployed_.replicas = deployed_.pin ? deployed_.pin->Written() : old_->replicas;
  deployed_.stops_all = MustStopFirst();
}

bool PrecautionPlanner::IsGlobalJob() const { return ModeOf(JsonView(step_.spec)) == "GlobalJob"; }

bool PrecautionPlanner::IsStopped() const {
  return deployed_.pin && deployed_.pin->edits.unplaceable;
}

bool PrecautionPlanner::IsStartingSlots() const {
  return deployed_.pin && deployed_.pin->scaled_down > 0 && HasVolumePerSlot(wanted_) &&
         !deployed_.replaces_tasks;
}

bool PrecautionPlanner::AnyWriting() const {
  return std::ranges::any_of(tasks_, [&](auto& task) { return MayBeWriting(task, store_); });
}

bool PrecautionPlanner::ReplacesTasks() const {
  if (step_.action == Action::kKeep) return false;
  const auto forced = JsonView(step_.spec)["TaskTemplate"]["ForceUpdate"].Integer();
  const planning::NodeFilter filter({.constraints = wanted_.needs.constraints});
  const auto outdated = [&](const StackTask& task) {
    const auto* node = task.Wanted() ? store_.Find(task.node) : nullptr;
    return node != nullptr && (!IsOfSpec(task, *live_) || !filter.Accepts(*node));
  };
  return step_.action == Action::kRecreate || wanted_.mode == state::Mode::kJob ||
         forced != old_->force_update || std::ranges::any_of(step_.fields, RestartsTasks) ||
         std::ranges::any_of(planning_.cluster.stack_tasks.Of(*live_), outdated);
}

// With a new login, Swarm replaces each task whose placement is not that of the spec.
bool PrecautionPlanner::HasNewLogin() const {
  return JsonView(step_.spec)["Labels"][kRegistryAuthLabel].Text() !=
         live_->Label(kRegistryAuthLabel);
}

// Neither the write nor its rollback makes a task, and there is no pin to carry over.
bool PrecautionPlanner::StartsNothing() const {
  if (step_.action != Action::kUpdate || deployed_.pin || deployed_.replaces_tasks ||
      HasNewLogin() || wanted_.replicas != old_->replicas || wanted_.needs != old_->needs) {
    return false;
  }
  const auto& live = store_.Find(state::ServiceId{live_->Id()})->service;
  return CountTasks(*live_, planning_.cluster.stack_tasks, step_.must_complete).Enough() &&
         !planning::WriteMayReplaceTasks(live, planning::EnginesOf(store_));
}

// Replicas that share a volume on one node already are taken to be meant for that.
bool PrecautionPlanner::MustBeAlone() const {
  const bool shared_already = !HasVolumePerSlot(wanted_) && deployed_.MostPerNode() > 1;
  return planning::NeedsSoleWriter(wanted_) && !shared_already;
}

// Swarm would not wait for its old tasks: those of a job not at all, and others only a minute, or
// until the leader changes. That small risk is no reason to stop several replicas together, though.
bool PrecautionPlanner::MustStopFirst() const {
  if ((!deployed_.replaces_tasks && !HasNewLogin()) || !MustBeAlone() ||
      WrittenByBoth(wanted_, *old_).empty()) {
    return false;
  }
  if (wanted_.mode == state::Mode::kReplicated && wanted_.replicas == 0) return false;
  const bool single =
      wanted_.mode == state::Mode::kReplicated && wanted_.replicas == 1 && deployed_.replicas == 1;
  return wanted_.mode == state::Mode::kJob || planning::MayOutlastSwarmsWait(*old_) ||
         (single && deployed_.replaces_tasks && planning::LeaderCanChange(store_));
}

}  // namespace swarmctl::stack
