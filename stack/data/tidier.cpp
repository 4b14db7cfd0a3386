#include "stack/data/tidier.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "clients/base64.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/timing.hpp"
#include "stack/data/edits.hpp"
#include "stack/data/local_data.hpp"
#include "state/rollback.hpp"
#include "state/saved_spec.hpp"

namespace swarmctl::stack {
namespace {

// Beyond the time to stop: for a restarted task to come up, or for an election to end.
constexpr Duration kPatienceForTidying = std::chrono::seconds(30);
constexpr int kMostTidyingWrites = 2 * kMostTries;

// Its previous spec is the present one with a pin, as it is just after that has come off.
bool RollsBackToPin(const Live& service) {
  const auto rollback = state::ReadRollback(JsonView(service.raw));
  return rollback && rollback->after_move && !rollback->unsaved &&
         rollback->duty != state::RollbackState::Duty::kRestore &&
         service.Label(state::kMoveLabel).empty() && WithoutEdits(service);
}

}  // namespace

Result<void> RememberData(Run& run) {
  // The tasks are read after the record on each try, so they are never older than what it says.
  const auto edit = [&](const state::OwnConfig&) -> BlockingEngine::Edited {
    const auto cluster = run.ReadAgain();
    if (!cluster) return cluster.error();
    return PlanRemembering(run.stack, *cluster);
  };
  const auto written = run.engine.UpdateRecord(state::kDataConfig, state::kDataLabel, edit);
  if (written) return {};
  return Error{"cannot record which nodes have the stack's data: " + written.error().message};
}

void Tidier::Add(const std::string& service, TidyingTerms terms, bool written) {
  open_[service] = {std::move(terms), written};
}

Result<void> Tidier::Finish() {
  const auto began = run_.engine.Now();
  auto patience = kPatienceForTidying;
  std::vector<std::string> errors;
  while (!open_.empty() || !unwatched_.empty()) {
    const auto cluster = run_.ReadAgain();
    const bool late = run_.engine.Now() >= began + patience;
    if (!cluster && late) return Error{"cannot take the pins off: " + cluster.error().message};
    for (auto entry = open_.begin(); cluster && entry != open_.end();) {
      const auto& name = entry->first;
      const auto* service = cluster->Find(Kind::kService, name);
      const auto writes = entry->second.writes;
      const bool done = service == nullptr || Step(*service, entry->second, *cluster);
      // Only the next look tells what has come of a write.
      const bool wrote = entry->second.writes > writes && writes < kMostTidyingWrites;
      if (!done && (!late || wrote)) {
        const auto decoded = state::DecodeService(JsonView(service->raw));
        patience = std::max(patience, planning::LongestStop(decoded.value()) + kPatienceForTidying);
        ++entry;
        continue;
      }
      if (const auto left = done ? std::nullopt : EditsOn(JsonView(service->raw))) {
        const auto& cause = entry->second.last_error;
        if (left->edits.unplaceable || left->scaled_down > 0) {
          errors.push_back(fmt::format("{}: not all of its tasks were started{}; apply again", name,
                                       cause.empty() ? "" : ": " + cause));
        }
        WarnOfPin(*service, *cluster);
      }
      entry = open_.erase(entry);
    }
    for (const auto& name : cluster ? std::exchange(unwatched_, {}) : std::vector<std::string>()) {
      if (const auto* service = cluster->Find(Kind::kService, name)) WarnOfPin(*service, *cluster);
    }
    if (!open_.empty() || !unwatched_.empty()) run_.engine.Pause();
  }
  return AllErrors(errors);
}

bool Tidier::Step(const Live& service, Entry& entry, const Cluster& cluster) {
  if (!EditsOn(JsonView(service.raw))) return AfterRelease(service, entry, cluster);
  const auto published = PublishedRecord(cluster);
  entry.terms.rules = state::PublishedDataRules(JsonView(published));
  auto tidying = NextTidying(service, cluster.stack_tasks, entry.terms);
  if (tidying.action == Tidying::kNothing) return true;
  // A pin that this run has not written may be a drain's, which is the controller's to end.
  if (!entry.written && tidying.record.scaled_down == 0 && ControllerRuns(cluster)) return true;
  if (tidying.action == Tidying::kWait) return false;
  if (tidying.action == Tidying::kLeave) {
    WarnOfPin(service, cluster);
    return true;
  }
  auto spec = WithoutEdits(service).value();
  auto& record = tidying.record;
  if (tidying.action == Tidying::kRestart) {
    entry.terms.restarted = true;
    if (Write(service, WithEdits(std::move(spec), record), entry)) {
      run_.progress(service.Name() + ": starting again as it was");
    }
    return false;
  }
  record.saved = SavePreviousRelease(service, cluster);
  if (tidying.action == Tidying::kRewrite)
    return Write(service, WithEdits(std::move(spec), record), entry);
  if (record.saved != 0) spec = state::WithMarker(std::move(spec), {record.saved, record.engine});
  entry.released = {record, cluster};
  Write(service, std::move(spec), entry);
  return false;
}

// Ends as a move does, so that `docker service rollback` never brings back a pin, or a spec without
// one that would replace the tasks. docs/internals/moves.md has the steps.
bool Tidier::AfterRelease(const Live& service, Entry& entry, const Cluster& cluster) {
  if (auto released = std::exchange(entry.released, std::nullopt)) {
    auto& [record, before] = *released;
    if (record.scaled_down > 0) scaled_up_.emplace(service.Name(), std::move(before));
    if (Confines(record.edits)) run_.progress(service.Name() + ": unpinned");
    entry.written = true;
  }
  // An earlier run may have been interrupted just here. A controller makes up for that by itself.
  if (!RollsBackToPin(service) || (!entry.written && ControllerRuns(cluster))) return true;
  return Write(service, WithoutEdits(service).value(), entry);
}

bool Tidier::Write(const Live& service, json::object spec, Entry& entry) {
  ++entry.writes;
  const auto reply =
      run_.engine.UpdateService(service.Id(), service.Version(), std::move(spec), {});
  if (!reply) entry.last_error = reply.error().message;
  return reply.has_value();
}

// Only a controller can restore the copy, or remove it. Zero if there is none.
state::Version Tidier::SavePreviousRelease(const Live& service, const Cluster& cluster) {
  const auto rollback = state::ReadRollback(JsonView(service.raw));
  if (!rollback || service.Label(state::kMoveLabel).empty() || !ControllerRuns(cluster)) return 0;
  if (!rollback->unsaved) return rollback->marker.saved;
  const state::SavedSpecId id{{service.Id()}, service.Version()};
  const auto sealed = SealSpec(id, state::PreviousOwnerSpec(JsonView(service.raw)));
  const auto saved =
      CallWithRetries(run_.engine, {.method = "POST",
                                    .path = PathOf(Kind::kConfig) + "/create",
                                    .body = json::object{{"Name", ConfigName(id)},
                                                         {"Labels", ConfigLabels(id)},
                                                         {"Data", clients::EncodeBase64(sealed)}}});
  if (!saved && saved.error().kind != ErrorKind::kExists) {
    run_.Warn(fmt::format("`docker service rollback {}` will not find its previous release: {}",
                          service.Name(), saved.error().message));
  }
  return id.version;
}

void Tidier::WarnOfPin(const Live& service, const Cluster& cluster) {
  const auto record = EditsOn(JsonView(service.raw));
  const auto spec = WithoutEdits(service);
  if (!record || !spec || service.Label(state::kMoveLabel).empty() || !Confines(record->edits))
    return;
  const auto published = PublishedRecord(cluster);
  const auto owners =
      ServiceOfSpec(service.Name(), *spec, state::PublishedDataRules(JsonView(published)));
  if (StaysWithData(planning::ChooseLocalData(owners, {}))) return;
  if (ControllerRuns(cluster)) {
    return run_.progress(service.Name() + ": pinned to its data until its rollout has ended");
  }
  run_.Warn(fmt::format(
      "{} stays pinned to the node with its data until the next apply, as no controller runs",
      service.Name()));
}

// The leader publishes only on a change, so its record is true as long as it still runs and leads.
bool Tidier::ControllerRuns(const Cluster& cluster) {
  if (controller_runs_) return *controller_runs_;
  const auto published = PublishedRecord(cluster);
  const JsonView record(published);
  const auto* leader = cluster.stack_tasks.nodes.Leader();
  const bool leads = leader != nullptr && leader->id.text == record["node"].Text();
  controller_runs_ = leads && record["status"]["state"].Text() != "stopped";
  if (const auto id = record["task"].Text(); *controller_runs_ && !id.empty()) {
    const auto reply =
        CallWithRetries(run_.engine, {.path = "/tasks/" + clients::PercentEncode(id)});
    const auto task = reply ? state::DecodeTask(JsonView(*reply)) : reply.error();
    controller_runs_ = task && cluster.stack_tasks.Serves(*task);
  }
  return *controller_runs_;
}

}  // namespace swarmctl::stack
