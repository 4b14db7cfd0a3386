// What keeps a service with local data from being written: for good, or until a task has exited.

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/data/homes.hpp"
#include "planning/model/keeping.hpp"
#include "stack/data/local_data.hpp"
#include "stack/data/precaution_planner.hpp"
#include "stack/rollout/task_count.hpp"

namespace swarmctl::stack {

void PrecautionPlanner::Refuse(std::string_view why) {
  planning_.plan.refusals.push_back(
      fmt::format("the service {} cannot be deployed: {}", Quote(step_.name), why));
}

// One that waits for a node which may come back is no reason to stop the rest of the deploy.
void PrecautionPlanner::CheckUnchanged() {
  if (wanted_.mode != state::Mode::kReplicated ||
      CountTasks(*live_, planning_.cluster.stack_tasks, step_.must_complete).Enough()) {
    return;
  }
  for (const auto& home : NodesWithData(wanted_, deployed_)) {
    if (store_.Find(home) != nullptr) continue;
    return Refuse(DescribeLostHome(step_.name, HostnameOfHome(home, store_)));
  }
}

void PrecautionPlanner::CheckAnonymousVolumes() {
  if (!old_ || old_->mode == state::Mode::kJob || !deployed_.replaces_tasks || !AnyWriting()) {
    return;
  }
  auto losing = *old_;
  const auto& images = planning_.cluster.images;
  if (const auto image = images.find(losing.image.name); image != images.end()) {
    state::ApplyImage(image->second, losing);
    losing.local_data_setting = store_.Rules().choice;
  }
  std::erase_if(losing.mounts,
                [](auto& mount) { return mount.kind != state::DataMount::Kind::kAnonymous; });
  if (wanted_.local_data_label) losing.local_data_label = wanted_.local_data_label;
  if (wanted_.rebalance_label) losing.rebalance_label = wanted_.rebalance_label;
  if (losing.mounts.empty() || !planning::MindsItsData(losing)) return;
  const auto loss = fmt::format("a new task gets an empty {}", Describe(losing.mounts));
  // An owner who has given it only lasting mounts has chosen what to keep of the image's volumes.
  const bool chosen =
      !old_->mounts.empty() && std::ranges::all_of(old_->mounts, &state::DataMount::Lasts);
  if (chosen || planning_.options.discard_anonymous_volumes) {
    return planning_.plan.warnings.push_back(fmt::format("{}: {}", step_.name, loss));
  }
  Refuse(fmt::format(
      "{}. Copy what it holds to a named volume first. --discard-anonymous-volumes goes on "
      "regardless, and the label {}=move does so for good",
      loss, state::kLocalDataLabel));
}

std::vector<const Live*> PrecautionPlanner::FindDisplaced() {
  std::vector<const Live*> displaced;
  if (step_.action == Action::kKeep || !MustBeAlone() || wanted_.mode == state::Mode::kJob) {
    return displaced;
  }
  for (const auto& leftover : planning_.plan.unused) {
    const auto* other = store_.Find(state::ServiceId{leftover.id});
    if (leftover.kind != Kind::kService || other == nullptr ||
        other->service.mode == state::Mode::kJob) {
      continue;
    }
    const auto both = WrittenByBoth(wanted_, other->service);
    if (both.empty()) continue;
    deployed_.taken_over.merge(planning::HomesOf(other->service, store_));
    if (std::ranges::none_of(other->tasks, &state::Task::Wanted) || HasCompany(*other, both)) {
      continue;
    }
    step_.displaces.push_back(leftover.id);
    displaced.push_back(planning_.cluster.Find(Kind::kService, leftover.name));
  }
  return displaced;
}

// Another service that stays writes to these mounts beside `leftover`, so they are meant for
// that.
bool PrecautionPlanner::HasCompany(const state::Workload& leftover,
                                   const state::DataMounts& mounts) const {
  auto shared = leftover.service;
  shared.mounts = mounts;
  if (old_ && WrittenByBoth(shared, *old_).size() == mounts.size()) return true;
  // A backup beside a database does not make room for a second database.
  const auto image = [](JsonView spec) {
    const auto text = spec["TaskTemplate"]["ContainerSpec"]["Image"].Text();
    return text.substr(0, text.find('@'));
  };
  const auto& services = planning_.cluster.services;
  const auto program = image(services.at(leftover.service.name).Spec());
  return std::ranges::any_of(planning_.plan.steps, [&](const Step& other) {
    const auto* workload = store_.Find(state::ServiceId{other.id});
    return other.kind == Kind::kService && other.action != Action::kRemove && workload != nullptr &&
           workload->service.mode != state::Mode::kJob &&
           image(services.at(other.name).Spec()) == program &&
           WrittenByBoth(shared, workload->service).size() == mounts.size();
  });
}

std::string PrecautionPlanner::FindReasonToWait() const {
  constexpr auto kExit = "waiting for its old task to exit";
  if (IsStartingSlots()) {
    const auto placed = std::ranges::count_if(
        tasks_, [](const state::Task& task) { return task.Wanted() && !task.node.Empty(); });
    return placed < deployed_.replicas ? "waiting for a replica to get its node" : "";
  }
  // Swarm does not update the tasks of a global service on a paused node.
  const auto will_exit = [&](const state::Task& task) {
    return MayBeWriting(task, store_) &&
           (!task.Wanted() ||
            (IsStopped() && (task.slot != 0 || store_.Find(task.node)->Usable())));
  };
  // A write in the middle of a stop-first update ends Swarm's wait for the old task.
  if ((MustBeAlone() || IsStopped()) && std::ranges::any_of(tasks_, will_exit)) return kExit;
  for (const auto& [service, tasks] : planning_.cluster.stack_tasks.by_service) {
    if (!MustBeAlone() || store_.Find(state::ServiceId{service}) != nullptr) continue;
    for (const auto& task : tasks) {
      const auto mounted = [&](const state::DataMount& mount) {
        return IsWrittenTo(mount) && std::ranges::count(task.mounted, mount.name) > 0;
      };
      if (MayBeWriting(task, store_) && std::ranges::any_of(wanted_.mounts, mounted)) {
        return "waiting for the task of a removed service to exit";
      }
    }
  }
  return "";
}

// A volume that no node has yet will be wherever the service that this one depends on starts.
std::string PrecautionPlanner::AwaitNewVolume() const {
  if (wanted_.mode == state::Mode::kGlobal || IsGlobalJob() || !planning::MindsItsData(wanted_))
    return "";
  for (const auto& dependency : step_.after) {
    const auto& other = *std::ranges::find_if(planning_.plan.steps, [&](const Step& step) {
      return step.kind == Kind::kService && step.name == dependency.service;
    });
    const auto theirs = ServiceOfSpec(other.name, other.spec, store_.Rules());
    const auto shared = [&](const state::DataMount& mount) {
      return mount.kind == state::DataMount::Kind::kVolume &&
             std::ranges::count(theirs.mounts, mount.name, &state::DataMount::name) > 0;
    };
    if (!dependency.required || theirs.replicas != 1 ||
        std::ranges::none_of(wanted_.mounts, shared))
      continue;
    const auto* workload = store_.Find(state::ServiceId{other.id});
    const auto started = [](const state::Task& task) { return task.Started() && !task.Failed(); };
    if (workload == nullptr || std::ranges::none_of(workload->tasks, started)) {
      return fmt::format("waiting for {} to start, as they share a volume", other.name);
    }
  }
  return "";
}

}  // namespace swarmctl::stack
