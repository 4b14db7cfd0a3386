#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stack/apply/run.hpp"
#include "stack/data/tidying.hpp"

namespace swarmctl::stack {

// Takes a deploy's edits off its services again, as NextTidying says.
class Tidier {
 public:
  explicit Tidier(Run& run) : run_(run) {}

  // `written` is false for a service whose pin is an earlier run's.
  void Add(const std::string& service, TidyingTerms terms, bool written);
  // For a service that nobody waits for.
  void AddUnwatched(const std::string& service) { unwatched_.push_back(service); }

  // Fails if a service is left stopped, or short of replicas. It may outlast the run's deadline by
  // the time that a task takes to stop.
  Result<void> Finish();

  // The services that got the rest of their replicas, and the cluster just before.
  const std::map<std::string, Cluster>& ScaledUp() const { return scaled_up_; }

 private:
  struct Entry {
    TidyingTerms terms;
    bool written = false;
    std::string last_error;
    int writes = 0;
    // Once the write that takes its edits off has been sent: those, and the cluster just before.
    std::optional<std::pair<state::MoveRecord, Cluster>> released;
  };

  // Both are true once there is no more to do for it.
  bool Step(const Live& service, Entry& entry, const Cluster& cluster);
  bool AfterRelease(const Live& service, Entry& entry, const Cluster& cluster);
  // True if the Engine has answered that it is made.
  bool Write(const Live& service, json::object spec, Entry& entry);
  state::Version SavePreviousRelease(const Live& service, const Cluster& cluster);
  void WarnOfPin(const Live& service, const Cluster& cluster);
  bool ControllerRuns(const Cluster& cluster);

  Run& run_;
  std::map<std::string, Entry> open_;
  std::vector<std::string> unwatched_;
  std::map<std::string, Cluster> scaled_up_;
  std::optional<bool> controller_runs_;
};

}  // namespace swarmctl::stack
