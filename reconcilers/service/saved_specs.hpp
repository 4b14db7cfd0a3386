#pragma once

#include <map>

#include "reconcilers/service/fresh_service.hpp"
#include "reconcilers/service/service_inputs.hpp"

namespace swarmctl::reconcilers {

// Keeps `docker service rollback` working: saves a service's previous spec before we replace it,
// writes it back when the owner asks, and removes it once nothing refers to it.
class SavedSpecs {
 public:
  SavedSpecs(const ServiceInputs& inputs, Queues queues) : in_(inputs), queues_(queues) {}

  // Call after each relist. Finds what earlier leaders saved, and queues the services of those that
  // can go.
  void Sweep();
  bool HasUnused(const state::ServiceId& id) const { return Unused(id).has_value(); }

  // Call before each write. Gives the `saved` that the write must carry. If it gives nothing, it
  // has used this reconcile to save the spec. If that keeps failing, a write that `must` be made
  // goes ahead.
  std::optional<state::Version> Secure(const FreshService& fresh, bool must);

  // Each of these says whether it has used the reconcile.
  bool Restore(const FreshService& fresh);
  bool RemoveUnused(const state::ServiceId& id, const Finish& finish);

 private:
  struct Copy {
    Time needed;          // When it was found, or last asked for.
    bool exists = false;  // Otherwise the request to create it may or may not have been applied.
    std::optional<Time> failing_since;
    std::string error;
  };

  std::optional<state::SavedSpecId> Unused(const state::ServiceId& id) const;

  const ServiceInputs& in_;
  Queues queues_;
  std::map<state::SavedSpecId, Copy> copies_;
  std::set<state::ServiceId> unrestorable_;  // Their rollback has failed, and has been reported.
  int relists_until_listing_ = 0;
  Scope listing_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
