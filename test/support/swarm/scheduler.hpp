#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "test/support/swarm/cluster.hpp"

namespace swarmctl::test {

bool MeetsConstraints(const Revision& revision, const SimNode& node);

// Whether one more task of the service, made from `spec`, fits on some node that `open` accepts.
// The nodes' states and availabilities count only through `open`.
bool HasRoom(const ClusterState& cluster, const SimService& service, const Revision& spec,
             const std::function<bool(const SimNode&)>& open);

// Places pending tasks, one at a time. It shares no code with the planner's model of it.
class SimScheduler {
 public:
  explicit SimScheduler(Cluster& cluster) : cluster_(cluster) {}

  void Notice(const Change& change);

 private:
  struct Candidate;

  void Run();
  void Place(SimService& service, SimTask& task);
  std::vector<Candidate> Survey(const SimService& service, const SimTask& task);
  void KeepEmptiestBranch(std::string_view descriptor, std::vector<Candidate>& candidates);

  Cluster& cluster_;
  bool due_ = false;
  // Swarm gives up on a task of an older revision that fits nowhere, until the task changes.
  std::set<std::int64_t> forgotten_;
  // When tasks failed, by node, service and spec version.
  std::map<std::tuple<std::string, std::string, std::int64_t>, std::map<std::int64_t, Time>>
      failures_;
  Scope scope_;
};

}  // namespace swarmctl::test
