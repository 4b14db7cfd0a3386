#include "reconcilers/data/data_reconciler.hpp"

#include <algorithm>

#include "planning/copy/copy_homes.hpp"
#include "planning/data/observe.hpp"
#include "planning/model/keeping.hpp"

namespace swarmctl::reconcilers {
namespace {

// Every reconcile of a node or a service wakes this one, which looks at all services with data.
constexpr Duration kBetweenDataLooks = std::chrono::milliseconds(250);

}  // namespace

DataReconciler::DataReconciler(Inputs inputs) : in_(std::move(inputs)) {
  in_.cluster.SetData(
      std::make_shared<const state::DataMap>(state::DataMap{.unreadable = "it is not read yet"}));
}

void DataReconciler::Wake() {
  if (!std::exchange(queued_, true))
    in_.queue.AddAfter(kKey, std::max(next_look_ - in_.loop.Now(), Duration()));
}

void DataReconciler::Reread() {
  reread_ = true;
  if (in_.cluster.RelistedAt()) in_.queue.Add(kKey);
}

void DataReconciler::Relisted() {
  Observe();
  // The event for a command's write can be lost. With no record, nothing can be corrected.
  if (!stored_ || known_ != state::DataMap() || *stored_ != known_) Reread();
}

void DataReconciler::Observe() {
  if (!stored_ || !in_.copies.Tried()) return;
  const auto& store = in_.cluster.Store();
  std::set<planning::ServiceOnNode> released;
  for (const auto& [node, work] : in_.drains.All()) {
    for (const auto& [id, workload] : store.Workloads()) {
      const auto& service = workload->service;
      if (!service.mounts.empty() && !planning::Keeps(service, work.local_data) &&
          (work.steps.contains(id) || workload->WantedOn(node) ||
           planning::PinnedFor(service, node)))
        released.emplace(id, node);
    }
  }
  auto observed = planning::ObserveData(known_, store, released);
  planning::ApplyCopies(in_.copies.Record(), store, observed);
  if (observed != store.Data() || observed != known_) {
    known_ = planning::WithinBound(observed, *stored_);
    observed.full = known_.full;
  }
  if (observed != store.Data()) {
    in_.cluster.SetData(std::make_shared<const state::DataMap>(std::move(observed)));
    in_.changed();
  }
  TellOfTroubles();
}

void DataReconciler::Reconcile(const Finish& finish) {
  queued_ = false;
  next_look_ = in_.loop.Now() + kBetweenDataLooks;
  Observe();
  if (!std::exchange(reread_, false) && (known_ == stored_ || !known_.unreadable.empty()))
    return finish(Done());
  in_.cluster.ReadOwnConfig(
      state::kDataConfig, state::kDataLabel, scope_.Token(),
      [this, finish](const Result<state::OwnConfig>& config) {
        if (config && (!config->Exists() || config->version >= oldest_true_))
          return Store(*config, finish);
        reread_ = true;
        finish(Retry{config ? Error{"the Engine's answer is out of date"} : config.error()});
      });
}

void DataReconciler::Store(const state::OwnConfig& config, const Finish& finish) {
  oldest_true_ = std::max(oldest_true_, config.version);
  // Someone else's write wins. What we have seen since is seen again.
  const auto read = state::DecodeDataMap(config);
  const bool lost = stored_ && stored_->unreadable.empty() && !config.Exists();
  if (read != stored_ && !lost) known_ = read;
  stored_ = read;
  Observe();
  if (known_ == read || !read.unreadable.empty()) return finish(Done());
  in_.writer.WriteConfig(
      config, state::kDataLabel, EncodeDataMap(known_), scope_.Token(),
      [this, finish, sent = known_, version = config.version](const Result<void>& written) {
        if (!written) return finish(Retry{written.error()});
        stored_ = sent;
        oldest_true_ = version + 1;
        finish(known_ == sent ? Outcome(Done()) : RequeueAfter());
      });
}

void DataReconciler::TellOfTroubles() {
  auto found = planning::FindDataTroubles(in_.cluster.Store(), in_.loop.WallNow());
  // A copy changes a service's constraints and its node's labels in several writes.
  std::erase_if(found, [&](const planning::DataTrouble& trouble) {
    return trouble.expected || (trouble.kind == planning::DataTrouble::Kind::kRuledOut &&
                                in_.copies.Record().Moving(trouble.service) != nullptr);
  });
  for (const auto& trouble : found) {
    const auto same = [&](const planning::DataTrouble& told) {
      return told.kind == trouble.kind && told.service == trouble.service &&
             told.hostname == trouble.hostname;
    };
    if (std::ranges::any_of(troubles_, same)) continue;
    in_.events.Record({.kind = Event::Kind::kDataTrouble,
                       .service = trouble.service,
                       .hostname = trouble.hostname,
                       .result = Name(trouble.kind),
                       .details = {{"warning", trouble.message}},
                       .subject = trouble.episode});
  }
  troubles_ = std::move(found);
}

}  // namespace swarmctl::reconcilers
