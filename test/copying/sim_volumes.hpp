#pragma once

#include <map>
#include <set>

#include "state/copy_job.hpp"
#include "test/support/rig.hpp"

namespace swarmctl::test {

// The disks of the simulated Swarm, and the copiers that work on them. A task writes once as it
// starts and once as it stops, and a volume is the set of the writes that it holds.
class SimVolumes {
 public:
  using Writes = std::set<std::int64_t>;
  struct Volume {
    Writes visible;
    std::map<std::string, Writes> set_aside;     // By the ID of the copy.
    std::map<std::string, std::int64_t> staged;  // Bytes, likewise.
    std::string order;
  };
  // A task that began on a volume which lacked some of what its service had written.
  struct StaleStart {
    std::string service;
    std::string hostname;
    bool pinned_there = false;  // By a write of the controller's.
  };

  static constexpr std::int64_t kRate = 100 << 20;

  explicit SimVolumes(Rig& rig);

  Volume& At(std::string_view node, const std::string& name) {
    return volumes_[{rig_.swarm.Node(node).id, name}];
  }
  // It has every write that was made on a complete copy.
  bool IsComplete(std::string_view node, const std::string& name) {
    return std::ranges::includes(At(node, name).visible, written_[name]);
  }
  // Some node has it, in sight or set aside.
  bool NothingIsLost() const;
  bool AnythingStaged() const;

  std::int64_t size = 500 << 20;  // Of each copy.
  std::set<std::string> full;     // The hostnames of nodes with no room.
  std::vector<StaleStart> stale_starts;
  std::int64_t bytes_sent = 0;

 private:
  struct Writer {
    std::string node;
    int boots = 0;
    std::vector<std::string> volumes;
    std::set<std::string> complete;  // Those that lacked nothing as it began.
    std::optional<Time> until;       // Set once its task has been deleted.
  };
  struct Process {
    state::CopyReport report;
    std::optional<Time> ordered_at;
    bool looked = false;
  };

  void Notice(const Change& change);
  void Start(const SimService& service, const SimTask& task);
  void Write(const Writer& writer);
  void Tick();
  void Run(const state::CopyJob& job, const SimTask& task, Process& process);
  void Receive(const state::CopyJob& job, const SimTask& task, Process& process);
  const SimTask* Running(const std::string& service) const;
  bool HasWriter(const std::string& node, const state::CopyJob& job) const;

  Rig& rig_;
  std::map<std::pair<std::string, std::string>, Volume> volumes_;  // By node and name.
  std::map<std::string, Writes> written_;
  Writes all_;
  std::map<std::int64_t, Writer> writers_;
  std::map<std::int64_t, Process> processes_;
  std::int64_t writes_ = 0;
  Scope scope_;
};

}  // namespace swarmctl::test
