#pragma once

#include <functional>

#include "planning/data/troubles.hpp"
#include "reconcilers/events/event_recorder.hpp"
#include "reconcilers/runtime/swarm_writer.hpp"
#include "reconcilers/work/copy_keeper.hpp"
#include "reconcilers/work/drains.hpp"

namespace swarmctl::reconcilers {

// Keeps the record of where local data is: in the store, for every decision, and in Swarm, for the
// next leader and for commands. It tells a person of each trouble once.
class DataReconciler {
 public:
  static constexpr auto kKey = "data";

  struct Inputs {
    Loop& loop;
    informers::ClusterInformer& cluster;
    SwarmWriter& writer;
    const EventRecorder& events;
    WorkQueue& queue;
    const Drains& drains;
    const CopyKeeper& copies;
    std::function<void()> changed;  // The store has another record.
  };
  explicit DataReconciler(Inputs inputs);

  // The store may show something new.
  void Wake();
  // `swarmctl data` may have written the record.
  void Reread();
  // Call after each relist, before anything is decided on it.
  void Relisted();
  // Brings the store up to date at once.
  void Observe();
  void Reconcile(const Finish& finish);

  // Swarm has all of the record that it has room for.
  bool Stored() const { return stored_ == known_; }
  // Those that are not expected.
  const std::vector<planning::DataTrouble>& Troubles() const { return troubles_; }

 private:
  void Store(const state::OwnConfig& config, const Finish& finish);
  void TellOfTroubles();

  Inputs in_;
  std::optional<state::DataMap> stored_;  // Not set until it has been read.
  state::DataMap known_;                  // What should be stored.
  state::Version oldest_true_ = 0;        // A reading of an earlier version is out of date.
  bool reread_ = true;
  bool queued_ = false;
  Time next_look_;
  std::vector<planning::DataTrouble> troubles_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
