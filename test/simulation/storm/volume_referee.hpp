#pragma once

#include <map>
#include <set>

#include "test/simulation/storm/findings.hpp"
#include "test/support/rig.hpp"

namespace swarmctl::test {

// Gives each service's volume an identity on every node, and a history of who wrote to it. It goes
// by the Swarm's own truth, and never reads the controller's record.
//
// It fails the run if a write of ours starts a task on an empty or a stale copy, or beside another
// writer, and if a node with the only copy of some writes is removed.
class VolumeReferee {
 public:
  VolumeReferee(Rig& rig, Findings& findings);

  // An operator has accepted that the node's services go on without their data.
  void NoteMoveAllowed(const std::string& node) { may_leave_.insert(node); }
  // An operator has said which node has the true copy.
  void NoteTrueCopy(const std::string& service, const std::string& node);
  // The node on which the service first ran, or to which someone has let it move.
  std::string HomeOf(const std::string& service) const { return volumes_.at(service).home; }
  // Copies with writes of their own, away from that node.
  std::set<std::string> StrayCopiesOf(const std::string& service) const;

 private:
  struct Writer {
    std::string node;
    int boot = 0;
    RevisionPtr stopped_under;  // The spec that stood when it was told to stop.
    std::optional<Time> until;  // Set once its task has been deleted.
  };
  struct Volume {
    std::string home;
    std::string last;                   // The node of the latest writer.
    std::set<std::string> only_copies;  // Nodes with writes that nobody has given up.
    std::map<std::int64_t, Writer> writers;
    std::set<std::int64_t> stopped;
    bool we_stopped_it = false;
    bool pin_was_dropped = false;  // By its owner, since it last started.
    bool pinned = false;
    bool shared = false;  // It has had several replicas.
  };

  void Notice(const Change& change);
  void NoticeSpec(const SimService& service);
  void NoticeTask(const SimService& service, const SimTask& task, bool removed);
  void JudgeStart(const SimService& service, const SimTask& task);
  void JudgeRemoval(const SimNode& node);
  bool MayMove(const SimService& service, const std::string& from) const;
  void Violate(std::string what);

  Rig& rig_;
  Findings& findings_;
  std::map<std::string, Volume> volumes_;  // By the name of the service.
  std::set<std::string> may_leave_;
  Scope scope_;
};

}  // namespace swarmctl::test
