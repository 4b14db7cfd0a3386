#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/loop.hpp"
#include "state/task.hpp"
#include "test/support/random.hpp"
#include "test/support/swarm/revision.hpp"

namespace swarmctl::test {

using state::TaskState;

// What a machine is when it joins.
struct Machine {
  std::string hostname;
  bool manager = false;
  std::string address;  // Chosen for it if empty.
  std::int64_t memory = std::int64_t{8} << 30;
  std::int64_t nano_cpus = 4'000'000'000;
  std::string architecture = "x86_64";
  std::map<std::string, std::string> labels;
  std::string engine = "28.5.2";
};

struct SimNode {
  std::string id;
  std::int64_t version = 0;
  WallTime created;
  WallTime updated;
  Machine machine;
  json::object spec;
  std::string state = "unknown";
  std::string status_address;
  std::set<std::string> attachments;  // The overlay networks that its tasks need.

  // The truth, which the API does not show.
  bool alive = true;
  int boots = 0;      // Goes up each time that its containers die with it.
  Time hidden_until;  // A container whose task was deleted runs until then.

  std::string_view Availability() const { return JsonView(spec)["Availability"].Text(); }
  JsonView Labels() const { return JsonView(spec)["Labels"]; }
  bool Down() const { return state == "down"; }
  // Swarm takes every task off such a node.
  bool Evicts() const { return Down() || Availability() == "drain"; }
};

struct SimTask {
  std::int64_t serial = 0;
  std::int64_t version = 0;
  std::int64_t slot = 0;  // Zero in a global service.
  std::string node;
  RevisionPtr revision;
  TaskState desired = TaskState::kRunning;
  TaskState state = TaskState::kPending;
  std::string error;
  Time changed;  // When its state last did.
  // As the API gives them.
  std::string created_at;
  std::string reported_at;
  std::string networks;
  // The truth, which the API does not show: it was called running before it was healthy, and is in
  // neither DNS nor the load balancer.
  bool started_in_failover = false;
  bool has_no_container = false;  // It ended before its node had made one.
  std::string log;                // Its last line, if a test has given it one.

  bool Wanted() const { return desired <= TaskState::kRunning; }
  bool Stopped() const { return state > TaskState::kRunning; }
  bool Running() const { return desired == TaskState::kRunning && state == TaskState::kRunning; }
  bool Serving() const { return Running() && !started_in_failover; }
};

struct SimService {
  std::string id;
  std::string name;
  std::int64_t version = 0;
  std::string created_at;
  std::string updated_at;
  RevisionPtr current;
  RevisionPtr previous;
  std::string update_state;  // Empty when there is no UpdateStatus.
  std::string update_message;
  std::string update_started;             // When the write that began that update was made.
  std::map<std::int64_t, SimTask> tasks;  // By serial.

  SimTask* Task(std::int64_t serial);
};

// A config, a secret or a network.
struct SimConfig {
  json::object spec;
  std::int64_t version = 0;
  WallTime created;
  WallTime updated;
  std::string id;
};

// Swarm's Raft store. A copy is a frozen view.
struct ClusterState {
  std::map<std::string, SimNode, std::less<>> nodes;        // By ID.
  std::map<std::string, SimService, std::less<>> services;  // By ID.
  std::map<std::string, SimConfig, std::less<>> configs;    // By name.
  std::map<std::string, SimConfig, std::less<>> secrets;    // By name.
  std::map<std::string, SimConfig, std::less<>> networks;   // By name.
  std::string leader;                                       // A node ID; empty in an election.

  // These take an ID or a name.
  const SimNode* Node(std::string_view name) const;
  const SimService* Service(std::string_view name) const;
};

// Why a task that was serving no longer is.
enum class StopCause { kScaleDown, kUpdate, kDrain, kEnforcer, kNodeLost, kCrash };

struct Change {
  enum class Kind { kNode, kService, kTask };

  Kind kind;
  std::string_view action;  // "create", "update" or "remove".
  std::string id;           // For a task, its service's.
  std::int64_t task = 0;
};

// The store with its write path: each commit takes the next version and is announced.
class Cluster : public ClusterState {
 public:
  Cluster(Loop& sim_loop, std::uint64_t seed) : loop(sim_loop), random(seed) {}

  SimNode* EditNode(std::string_view id);
  SimService* EditService(std::string_view id);
  std::int64_t NextIndex() { return ++index_; }
  void SkipPast(std::int64_t index) { index_ = std::max(index_, index); }

  void Commit(SimNode& node, std::string_view action = "update");
  void Commit(SimService& service, std::string_view action = "update");
  SimTask& CreateTask(SimService& service, std::int64_t slot, std::string node, TaskState desired);
  void Assign(SimService& service, SimTask& task, std::string node);
  // Neither a desired state nor a state ever goes back.
  void Desire(SimService& service, SimTask& task, TaskState desired, StopCause cause = {});
  void Report(SimService& service, SimTask& task, TaskState state, std::string error = {},
              StopCause cause = StopCause::kCrash);
  void DeleteTask(SimService& service, std::int64_t serial);
  // What a new leader does: it writes every network, and every task that holds a copy of one.
  void RewriteNetworks();

  Loop& loop;
  Random random;
  // Neither listener may write.
  std::function<void(const Change&)> on_change;
  std::function<void(const SimService&, const SimTask&, StopCause)> on_stop;
  // Each time that a real manager would have crashed, and why.
  std::vector<std::string> manager_crashes;
  // The service of each container that was still stopping when its task was deleted.
  std::vector<std::string> signalled_twice;
  // How many more unplaced tasks a scale-down will miss, as when the scheduler writes them first.
  int removals_to_miss = 0;

 private:
  void Commit(const SimService& service, SimTask& task, std::string_view action = "update");

  std::string NetworksText(std::int64_t version) const;

  std::int64_t index_ = 10;
  WallTime began_ = loop.WallNow();
  std::string networks_ = NetworksText(1);
};

}  // namespace swarmctl::test
