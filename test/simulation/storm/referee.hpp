#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "test/simulation/storm/drain_referee.hpp"
#include "test/simulation/storm/findings.hpp"
#include "test/simulation/storm/owners.hpp"

namespace swarmctl::test {

// Watches every commit in the Swarm, and holds the controllers to the invariants in
// docs/internals/simulation.md. It reads the Swarm's truth, and never asks a controller what it
// meant.
class Referee {
 public:
  Referee(Rig& rig, const Owners& owners, Findings& findings);

  // Each fault is to be noted here, or it excuses nothing.
  Setbacks& FaultLog() { return setbacks_; }
  // With `waits` an operator has asked, so a lack of time or room excuses nothing.
  void NoteDrainAsked(const std::string& node, bool waits = false) {
    drains_.NoteAsked(node, waits);
  }
  // A round has put the node back.
  void NoteDrainOver(const std::string& node) { drains_.NoteOver(node); }
  void NoteNodeLabel(const std::string& node, std::string value);
  void JudgeDrain(const std::string& node, const Pending<reconcilers::DrainReport>& drain);
  // Empty once all has come to rest as it should.
  std::vector<std::string> Unsettled() const;
  // For a cluster that has come to rest.
  void JudgeAftermath();
  void Violate(const std::string& what);

 private:
  struct Watch {
    RevisionPtr seen;
    std::deque<std::pair<Time, std::int64_t>> serving;  // Each change of the count.
    // Set by a move's first write: what served then, less what others have stopped since.
    std::optional<std::int64_t> floor;
    Time began;
    Time written;
    std::int64_t version = 0;      // That this write gave it. Swarm writes a service too.
    std::set<std::int64_t> unfit;  // Tasks that fit nowhere,
    Time found_room;               // and when one of them was last placed after all.
    bool ours = false;             // A controller made the last write,
    bool over_a_move = false;      // and the spec that it replaced held a move.
    bool over_extra = false;       // That move had an extra replica.
    Time edited_over;  // When the owner last wrote while our edits stood, or brought them back.
    // Unplaced tasks that a write of ours has made Swarm give up on, and whether that write may
    // have been decided before they were made.
    std::map<std::int64_t, bool> dropped;
  };

  void Notice(const Change& change);
  void NoticeNode(const SimNode& node);
  void NoticePlacements(const SimService& service, Watch& watch) const;
  void NoticeDropped(const SimService& service, const Revision& before, Watch& watch) const;
  void JudgeWrite(const SimService& service, const Revision& before);
  void JudgeSecondSignal(const SimService& service);
  void JudgeRollback(const SimService& service);
  void JudgeStart(const SimService& service, const Intent& intent);
  void JudgeStop(const SimService& service, const SimTask& task, StopCause cause);
  bool OutdatedByCredential(const SimService& service, const SimTask& task) const;
  bool IsOurDoing(const SimService& service, const SimTask& task, StopCause cause) const;
  std::string_view Excuse(const SimService& service, const SimTask& task, StopCause cause);
  std::string_view ExcuseByOwner(const SimService& service, const SimTask& task,
                                 StopCause cause) const;
  std::string_view ExcuseByFailover(const SimService& service, const SimTask& task,
                                    StopCause cause) const;
  std::string Difference(const SimService& service) const;
  std::string Shortfall(const SimService& service) const;
  Duration AgeOf(const SimTask& task) const;
  std::int64_t RecentLow(const Watch& watch) const;

  Rig& rig_;
  const Owners& owners_;
  Findings& findings_;
  std::map<std::string, Watch> watches_;
  Setbacks setbacks_{rig_};
  DrainReferee drains_{rig_, owners_, setbacks_};
  std::map<std::string, std::string> node_labels_;
  std::size_t signalled_twice_ = 0;
  bool crash_counted_ = false;
  Scope scope_;
};

}  // namespace swarmctl::test
