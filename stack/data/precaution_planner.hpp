#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stack/data/placing.hpp"
#include "stack/plan/planning.hpp"

namespace swarmctl::stack {

bool IsWrittenTo(const state::DataMount& mount);

// The volumes and paths that both write to.
state::DataMounts WrittenByBoth(const state::Service& one, const state::Service& other);

// Plans the precautions of one service's step.
class PrecautionPlanner {
 public:
  PrecautionPlanner(Step& step, const state::Store& store, Planning& planning);

  // Gives the leftover services that must go before this one is written.
  std::vector<const Live*> FindDisplaced();
  // After that: sets the step's precautions if it needs any, or adds a refusal.
  void Plan();

 private:
  // What the change means for its tasks: precaution_planner.cpp.
  bool IsGlobalJob() const;
  bool IsStopped() const;
  bool IsStartingSlots() const;
  bool AnyWriting() const;
  bool ReplacesTasks() const;
  bool HasNewLogin() const;
  bool StartsNothing() const;
  bool MustBeAlone() const;
  bool MustStopFirst() const;

  // Reasons to refuse or to wait: precaution_checks.cpp.
  void Refuse(std::string_view why);
  void CheckUnchanged();
  void CheckAnonymousVolumes();
  bool HasCompany(const state::Workload& leftover, const state::DataMounts& mounts) const;
  std::string FindReasonToWait() const;
  std::string AwaitNewVolume() const;

  // The writes: plan_precautions.cpp.
  bool NeedsPin(const state::Service& service, const Placing& placing) const;
  state::MoveRecord RecordFor(const state::Service& service, JsonView spec, const Placing& placing);
  void PlanWrite(const Placing& placing, Precautions& precautions);
  void PlanFirstWrite(Precautions& precautions);
  void PlanStop(state::MoveRecord record, Precautions& precautions);

  Step& step_;
  const state::Store& store_;
  Planning& planning_;
  const Live* live_;
  state::Service wanted_;
  json::object old_spec_;
  std::optional<state::Service> old_;
  state::Tasks tasks_;
  Deployed deployed_;
};

}  // namespace swarmctl::stack
