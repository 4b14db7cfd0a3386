#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "test/simulation/storm/findings.hpp"
#include "test/simulation/storm/owners.hpp"

namespace swarmctl::test {

// Watches every commit in the Swarm, and holds the controllers to the invariants in
// docs/internals/simulation.md. It reads the Swarm's truth, and never asks a controller what it
// meant.
class Referee {
 public:
  Referee(Rig& rig, const Owners& owners, Findings& findings);

  // Something has gone wrong in this run, so a drain may run out of time.
  void NoteFault() { faulted_ = true; }
  void NoteClockJump() { clock_jumped_ = true; }
  void NoteFailover() { failed_over_ = rig_.loop.Now(); }
  // With `waits` an operator has asked, so a lack of time or room excuses nothing.
  void NoteDrainAsked(const std::string& node, bool waits = false);
  // A round has put the node back.
  void NoteDrainOver(const std::string& node) {
    drains_[node].ended = rig_.loop.Now();
    NoticeRoom();
  }
  void NoteNodeLabel(const std::string& node, std::string value);
  void JudgeDrain(const std::string& node, const Pending<reconcilers::DrainReport>& drain);
  // Empty once all has come to rest as it should.
  std::vector<std::string> Unsettled() const;
  void CountAftermath();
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
    Time paused;                   // When its rollout was last seen so.
    std::set<std::int64_t> unfit;  // Tasks that fit nowhere,
    Time found_room;               // and when one of them was last placed after all.
    bool was_paused = false;
    bool ours = false;         // A controller made the last write,
    bool over_a_move = false;  // and the spec that it replaced held a move.
    bool edited_over = false;  // In the latest move, the owner wrote while our edits stood.
  };
  struct DrainWatch {
    Time asked;
    bool waits = false;
    std::optional<Time> ended;
    bool seen_down = false;
  };

  void Notice(const Change& change);
  void NoticeNode(const SimNode& node);
  void NoticeRoom();
  void NoticePlacements(const SimService& service, Watch& watch) const;
  void JudgeWrite(const SimService& service, const Revision& before);
  void JudgeSecondSignal(const SimService& service);
  void JudgeRollback(const SimService& service);
  void JudgeStart(const SimService& service, const Intent& intent);
  void JudgeStop(const SimService& service, const SimTask& task, StopCause cause);
  bool IsOurDoing(const SimService& service, const SimTask& task, StopCause cause) const;
  std::string Excuse(const SimService& service, const SimTask& task, StopCause cause) const;
  std::string Difference(const SimService& service) const;
  std::string Shortfall(const SimService& service) const;
  std::int64_t RecentLow(const Watch& watch) const;
  const DrainWatch* RecentDrain(const std::string& node) const;

  Rig& rig_;
  const Owners& owners_;
  Findings& findings_;
  std::map<std::string, Watch> watches_;
  std::map<std::string, DrainWatch> drains_;
  std::map<std::string, std::string> node_labels_;
  Time failed_over_;
  std::map<std::string, Time> open_since_;  // The workers that are there to take tasks.
  std::size_t signalled_twice_ = 0;
  bool faulted_ = false;
  bool clock_jumped_ = false;
  Scope scope_;
};

}  // namespace swarmctl::test
