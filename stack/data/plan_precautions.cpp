// How each service is written, so that it stays with its data and never runs twice on it.

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "planning/data/homes.hpp"
#include "planning/data/pins.hpp"
#include "planning/health/slots.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/model/timing.hpp"
#include "stack/data/edits.hpp"
#include "stack/data/local_data.hpp"
#include "stack/data/precaution_planner.hpp"
#include "state/spec_edits.hpp"

namespace swarmctl::stack {
namespace {

constexpr state::SpecEdits::Updater kAllAtOnce{.start_first = false, .parallelism = 0};
constexpr state::SpecEdits::Updater kOneByOne{.start_first = false, .parallelism = 1};

bool StartsFirst(JsonView spec, std::string_view policy) {
  return spec[policy]["Order"].Text() == "start-first";
}

}  // namespace

void PrecautionPlanner::Plan() {
  if (old_ && old_->HeldByCopy()) return;
  CheckAnonymousVolumes();
  if (wanted_.mounts.empty() && (!old_ || old_->mounts.empty())) return;
  if (const auto away = planning::FindAway({wanted_, tasks_}, store_)) {
    return planning_.plan.refusals.push_back(away->Describe());
  }
  if (step_.action == Action::kKeep && !IsStartingSlots()) return CheckUnchanged();
  if (StartsNothing()) return;
  if (!store_.Data().unreadable.empty() && planning::MindsItsData(wanted_)) {
    return Refuse("nothing tells where its data is, since " + store_.Data().unreadable);
  }
  Precautions precautions{.stop_time = planning::LongestStop(old_.value_or(wanted_)),
                          .waits_for = FindReasonToWait()};
  // Its tasks are in between places just now, so the rest is planned once they have settled.
  if (!precautions.waits_for.empty() && IsStartingSlots()) {
    step_.action = Action::kUpdate;
    step_.precautions = std::move(precautions);
    return;
  }
  auto placing = IsGlobalJob() ? Placing() : PlaceWithData(wanted_, deployed_);
  if (!placing) return Refuse(placing.error().message);
  if (step_.action == Action::kKeep) {
    if (placing->replicas <= deployed_.replicas) return;
    step_.action = Action::kUpdate;
  }
  if (placing->nodes.empty() && precautions.waits_for.empty())
    precautions.waits_for = AwaitNewVolume();
  PlanWrite(*placing, precautions);
  if (!precautions.first && step_.action == Action::kUpdate) PlanFirstWrite(precautions);
  if (precautions.record || precautions.first || !precautions.waits_for.empty())
    step_.precautions = std::move(precautions);
}

// Without a pin, a new task could go to a node that lacks its data.
bool PrecautionPlanner::NeedsPin(const state::Service& service, const Placing& placing) const {
  if (placing.nodes.empty()) return false;
  if (placing.one_by_one || (deployed_.pin && Confines(deployed_.pin->edits))) return true;
  const planning::NodeFilter filter({.constraints = service.needs.constraints});
  const bool elsewhere = std::ranges::any_of(store_.Nodes(), [&](const auto& entry) {
    return !placing.nodes.contains(entry.first) && filter.Accepts(*entry.second);
  });
  // Any other node may be about to join, unless the Swarm is just one machine.
  return elsewhere || (store_.Nodes().size() > 1 && !planning::TiedToItsNodes(service, store_));
}

state::MoveRecord PrecautionPlanner::RecordFor(const state::Service& service, JsonView spec,
                                               const Placing& placing) {
  state::MoveRecord record{.step = state::MoveStep::kKeep,
                           .on_source = service.replicas,
                           .kind = state::MoveKind::kPin,
                           .replicas = service.replicas,
                           .since = planning::NewestTaskVersion(tasks_),
                           .proven_until = WallTime::max(),
                           .writes = deployed_.pin ? deployed_.pin->writes + 1 : 1,
                           .engine = planning::EnginesOf(store_).leader};
  auto& edits = record.edits;
  if (NeedsPin(service, placing)) {
    std::vector<state::NodeId> all;
    for (const auto& [id, node] : store_.Nodes()) all.push_back(id);
    const auto pin = planning::PinTo(service, placing.nodes, placing.per_node, all);
    if (!pin) Refuse("its data is on several nodes, and too many others would have to be excluded");
    edits = pin.value_or(edits);
    record.from.assign(placing.nodes.begin(), placing.nodes.end());
    if (service.mode == state::Mode::kJob || (placing.nodes.size() == 1 && !MustBeAlone())) {
      edits.most_per_node.reset();
      edits.stop_first = false;
    }
  }
  if (MustBeAlone() && (StartsFirst(spec, "UpdateConfig") || StartsFirst(spec, "RollbackConfig"))) {
    edits.stop_first = true;
  }
  return record;
}

void PrecautionPlanner::PlanWrite(const Placing& placing, Precautions& precautions) {
  const JsonView spec(step_.spec);
  auto record = RecordFor(wanted_, spec, placing);
  // A pin that has been written twice is in the previous spec too.
  record.writes = std::max<std::int64_t>(record.writes, 2);
  const bool may_gather = step_.action == Action::kCreate && placing.nodes.size() == 1 &&
                          !MustBeAlone() && !placing.one_by_one;
  if (Confines(record.edits) && !may_gather) {
    record.scaled_down = std::max<std::int64_t>(wanted_.replicas - placing.replicas, 0);
  }
  const auto parallel = [&](std::string_view policy) {
    return spec[policy] && spec[policy]["Parallelism"].Integer() != 1;
  };
  if (placing.one_by_one && deployed_.replaces_tasks &&
      (parallel("UpdateConfig") || parallel("RollbackConfig"))) {
    record.edits.updater = kOneByOne;
  }
  if (IsStopped()) record.edits.updater = deployed_.pin->edits.updater;
  if (record.edits.stop_first && StartsFirst(spec, "UpdateConfig") && deployed_.replaces_tasks &&
      MustBeAlone()) {
    planning_.plan.warnings.push_back(fmt::format(
        "{} is updated stop-first, since two of its tasks would share its {}; the label {}=true "
        "allows that",
        step_.name, wanted_.local_data, state::kOverlapLabel));
  }
  precautions.must_watch = record.scaled_down > 0 || IsStopped();
  precautions.stands = planning::AlwaysKept(wanted_);
  if (placing.more_to_start) {
    precautions.first = {step_.spec, record,
                         "starting one replica at a time, each on its own node"};
    precautions.first->is_new_spec = true;
  }
  // After a stop, the record also tells that the previous spec is still to be tidied.
  if (!record.edits.Empty() || IsStopped()) precautions.record = std::move(record);
}

// The present spec becomes the previous one, which Swarm goes back to if the update fails.
void PrecautionPlanner::PlanFirstWrite(Precautions& precautions) {
  if (IsStopped()) return;
  const bool released = wanted_.local_data_label == state::LocalData::kMove ||
                        wanted_.rebalance_label == true || old_->mode == state::Mode::kJob;
  const Placing placing{released ? std::set<state::NodeId>() : NodesWithData(*old_, deployed_),
                        deployed_.MostPerNode()};
  auto record = RecordFor(*old_, JsonView(old_spec_), placing);
  if (deployed_.pin && Confines(record.edits)) record.scaled_down = deployed_.pin->scaled_down;
  if (deployed_.stops_all && AnyWriting()) return PlanStop(std::move(record), precautions);
  const bool pinned = deployed_.pin && Confines(deployed_.pin->edits) &&
                      state::HasConstraintsOf(deployed_.pin->edits, live_->Spec());
  if ((Confines(record.edits) && !pinned) ||
      (MustBeAlone() && StartsFirst(live_->Spec(), "RollbackConfig"))) {
    const auto* what = Confines(record.edits) ? "pinned to its data" : "made stop-first";
    precautions.first = {old_spec_, std::move(record), what};
  }
}

// Swarm replaces the tasks with ones that fit nowhere. Scaling to 0 would stop them too, but a
// global service cannot be scaled, and the update after it would have no failure_action.
void PrecautionPlanner::PlanStop(state::MoveRecord record, Precautions& precautions) {
  record.edits.unplaceable = true;
  if (wanted_.mode != state::Mode::kJob &&
      (wanted_.mode == state::Mode::kGlobal || deployed_.replicas > 1)) {
    record.edits.updater = kAllAtOnce;
    planning_.plan.warnings.push_back(fmt::format(
        "all tasks of {} stop before any new one starts, since Swarm waits only a minute for "
        "each; a stop_grace_period of up to 52s, or the label {}=true, lets them take turns",
        step_.name, state::kOverlapLabel));
  }
  // Swarm would wait a minute for an unplaced task of a global service to stop. It makes none for
  // a node that is excluded. One on a paused node runs on, since it could not be started again.
  for (const auto& [node, count] : deployed_.TasksByNode()) {
    if (wanted_.mode == state::Mode::kGlobal && store_.Find(node)->Usable()) {
      record.edits.excluded.push_back(node);
    }
  }
  auto spec = old_spec_;
  ObjectAt(spec, "TaskTemplate")["ForceUpdate"] = old_->force_update + 1;
  precautions.first = {std::move(spec), std::move(record),
                       "stopping, to start again once it has exited"};
}

void PlanPrecautions(Planning& planning) {
  const auto& cluster = planning.cluster;
  const auto declares_volumes = [](const auto& image) { return !image.second.volumes.empty(); };
  if (!MountsData(planning.stack) && !MountsData(planning.stack.name, cluster) &&
      std::ranges::none_of(cluster.images, declares_volumes)) {
    return;
  }
  const auto store = StoreOf(cluster);
  std::vector<std::pair<const Live*, std::string>> displaced;
  auto& steps = planning.plan.steps;
  const auto ordered = std::ssize(steps);
  for (auto& step : steps) {
    if (step.kind != Kind::kService || step.action == Action::kRemove) continue;
    PrecautionPlanner planner(step, store, planning);
    for (const auto* other : planner.FindDisplaced()) displaced.emplace_back(other, step.name);
    planner.Plan();
  }
  for (const auto& [other, heir] : displaced) {
    ClearTheWay(*other, fmt::format("writes to the data that {} takes over", Quote(heir)),
                planning);
  }
  // Removals come first.
  std::ranges::rotate(steps, steps.begin() + ordered);
}

}  // namespace swarmctl::stack
