#include "reconcilers/service/saved_specs.hpp"

#include "planning/move/rollback_steps.hpp"
#include "planning/pin/pin_steps.hpp"

namespace swarmctl::reconcilers {
namespace {

using namespace std::chrono_literals;

// Longer than a write can take, since one that is on its way may refer to the copy.
constexpr Duration kKeepUnused = 15s;
// A drain has a deadline, and an open move may hold edits that must come out.
constexpr Duration kPatienceForSaving = 3s;

// Only a copy that another leader made while we led too is missing from the first listing.
constexpr int kRelistsBetweenListings = 20;

bool IsFinal(const Error& error) {
  return error.kind == ErrorKind::kInvalid || error.kind == ErrorKind::kNotFound;
}

}  // namespace

void SavedSpecs::Sweep() {
  for (const auto& [id, copy] : copies_) {
    if (HasUnused(id.service)) queues_.Wake(id.service);
  }
  if (relists_until_listing_-- > 0) return;
  in_.cluster.ListSavedSpecs(listing_.Reset(), [this](const auto& listed) {
    if (!listed) return;
    relists_until_listing_ = kRelistsBetweenListings;
    for (const auto& id : *listed) {
      if (id) copies_.try_emplace(*id, Copy{in_.loop.Now()});
    }
  });
}

std::optional<state::SavedSpecId> SavedSpecs::Unused(const state::ServiceId& id) const {
  const auto* workload = in_.store.Find(id);
  for (auto copy = copies_.lower_bound({id}); copy != copies_.end() && copy->first.service == id;
       ++copy) {
    const auto version = copy->first.version;
    const bool used = workload != nullptr && (workload->service.rollback.marker.saved == version ||
                                              workload->service.version < version ||
                                              !workload->service.unreadable.empty());
    if (!used && in_.loop.Now() >= copy->second.needed + kKeepUnused) return copy->first;
  }
  return std::nullopt;
}

bool SavedSpecs::RemoveUnused(const state::ServiceId& id, const Finish& finish) {
  const auto unused = Unused(id);
  if (!unused) return false;
  // If the removal fails, the copy is tried again later, and holds up nothing else meanwhile.
  copies_[*unused] = {in_.loop.Now()};
  in_.writer.RemoveConfig(ConfigName(*unused), scope_.Token(),
                          [=, this](const Result<void>& removed) {
                            if (removed) copies_.erase(*unused);
                            RequeueAfterWrite(finish)(removed);
                          });
  return true;
}

std::optional<state::Version> SavedSpecs::Secure(const FreshService& fresh, bool must) {
  const auto& service = fresh.Service();
  if (!service.rollback.unsaved) return service.rollback.marker.saved;
  const state::SavedSpecId id{service.id, service.version};
  auto& copy = copies_[id];
  copy.needed = in_.loop.Now();
  if (copy.exists) return id.version;
  if (must && copy.failing_since && copy.needed >= *copy.failing_since + kPatienceForSaving) {
    if (const auto error = std::exchange(copy.error, ""); !error.empty())
      in_.Report(service.id, planning::RollbackLost(service, "it could not be saved: " + error));
    // A rollback then finds no copy and says so, rather than an older one.
    return id.version;
  }
  in_.writer.SaveSpec(id, state::PreviousOwnerSpec(fresh.document), fresh.stop,
                      [this, id, finish = fresh.finish](const Result<void>& saved) {
                        auto& sent = copies_[id];
                        sent.exists = saved.has_value();
                        if (!saved) {
                          sent.failing_since = sent.failing_since.value_or(in_.loop.Now());
                          sent.error = saved.error().message;
                          // The queue's own backoff could sleep through a drain's deadline.
                          queues_.WakeAfter(id.service, 500ms);
                        }
                        RequeueAfterWrite(finish)(saved);
                      });
  return std::nullopt;
}

bool SavedSpecs::Restore(const FreshService& fresh) {
  const auto& service = fresh.Service();
  if (service.rollback.duty != state::RollbackState::Duty::kRestore) {
    unrestorable_.erase(service.id);
    return false;
  }
  if (unrestorable_.contains(service.id)) return false;
  const auto ended = [this, service, finish = fresh.finish](const Result<void>& restored) {
    if (restored) {
      in_.events.Record({.kind = Event::Kind::kRolledBack, .service = service.name});
    } else if (IsFinal(restored.error())) {
      unrestorable_.insert(service.id);
      in_.events.Record(HarmEvent(planning::RollbackLost(service, restored.error().message)));
    }
    RequeueAfterWrite(finish)(restored);
  };
  const auto pin = planning::PinForRestart(fresh.workload, in_.store);
  in_.cluster.ReadSavedSpec(
      {service.id, service.rollback.marker.saved}, fresh.stop,
      [this, service, pin, ended, stop = fresh.stop](Result<json::object> spec) {
        if (!spec) return ended(spec.error());
        in_.writer.WriteService(service, planning::RestoredSpec(std::move(*spec), service, pin),
                                stop, ended);
      });
  return true;
}

}  // namespace swarmctl::reconcilers
