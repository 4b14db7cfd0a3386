#pragma once

#include <map>

#include "planning/pin/pin_steps.hpp"
#include "reconcilers/service/fresh_service.hpp"
#include "reconcilers/service/saved_specs.hpp"
#include "reconcilers/service/service_inputs.hpp"
#include "reconcilers/service/task_watch.hpp"
#include "reconcilers/status.hpp"

namespace swarmctl::reconcilers {

// Does what NextPinAction says, and tells operators while a service waits for its node.
class Pinner {
 public:
  Pinner(const ServiceInputs& inputs, SavedSpecs& saved) : in_(inputs), saved_(saved) {}

  // For a service with no move open: the write that gives it the pin that it should have, or how
  // long to wait for the moment to write. Nothing if it needs no pin.
  std::optional<planning::MoveAction> NextStandingPin(const state::Workload& workload) const;
  void Write(const FreshService& fresh, planning::WriteMove write,
             const state::Copy* copy = nullptr);
  // For a service that is kept. Says whether it now only waits for its tasks.
  bool Continue(const FreshService& fresh);
  // It is looking after the pin in this very version of the service.
  bool Follows(const state::Service& service) const;
  bool Knows(const state::ServiceId& id) const { return pins_.contains(id); }
  // For a service that is not kept: reports on the pin that has just come off, if one has.
  void Conclude(const state::Workload& workload);
  void Forget(const state::ServiceId& id) { pins_.erase(id); }

  std::vector<Status::Kept> Describe() const;

 private:
  struct Pin {
    state::Version version = 0;
    Time version_seen;
    std::vector<state::NodeId> homes;
    bool waits_for_node = false;
    TaskWatch tasks;
  };

  void NoteWaitForNode(const state::Workload& workload, Pin& pin);
  planning::PinFacts GatherFacts(const state::Workload& workload, const Pin& pin) const;

  const ServiceInputs& in_;
  SavedSpecs& saved_;
  std::map<state::ServiceId, Pin> pins_;
};

}  // namespace swarmctl::reconcilers
