#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "test/simulation/storm/owners.hpp"
#include "test/simulation/storm/setbacks.hpp"

namespace swarmctl::test {

// Follows each drain, and knows for each service on its node what has stood in the way of a move,
// and for how long nothing has.
class DrainReferee {
 public:
  struct Drain {
    Time asked;
    bool waits = false;  // An operator has asked, so a lack of time or room excuses nothing.
    std::optional<Time> ended;
    bool seen_down = false;
    bool resumed = false;  // By another controller than the one that began it.
  };

  DrainReferee(Rig& rig, const Owners& owners, const Setbacks& setbacks)
      : rig_(rig), owners_(owners), setbacks_(setbacks) {}

  void NoteAsked(const std::string& node, bool waits);
  void NoteOver(const std::string& node) { drains_[node].ended = rig_.loop.Now(); }
  void NoticeNode(const SimNode& node);

  // The node's latest drain, or null.
  const Drain* Find(const std::string& node) const;
  // The same, if a controller may still be acting on it.
  const Drain* Recent(const std::string& node) const;
  // Why the drain of its node could not spare the task that has just stopped. Empty if it could.
  std::string_view Excuse(const SimService& service, const SimTask& task);
  // What that verdict rests on.
  std::string Describe(const SimService& service, const SimTask& task) const;

 private:
  // What one drain has met with one service.
  struct Course {
    RevisionPtr seen;
    RevisionPtr owners_spec;  // That one without our edits, which must not count as a lack of room.
    std::string_view obstacle;  // The latest: a lack of room, or a paused rollout.
    Duration since_obstacle{};  // Counting only the time in which the controller could notice.
    Duration clear{};           // Since a move last had to begin anew, in which nothing held it up.
    Duration longest_clear{};
    std::map<std::string_view, Duration> lost;  // By the exception that it may lead to.
  };

  void Look();
  void Follow(const SimService& service, Course& course, Duration span) const;
  std::string_view ObstacleTo(const SimService& service, const Revision& spec) const;
  bool HasRoomFor(const SimService& service, const Revision& spec, bool on_held_nodes) const;
  bool Leaving(const std::string& node) const;
  bool Overdue(const Drain& drain, const SimService& service, const std::string& node) const;

  Rig& rig_;
  const Owners& owners_;
  const Setbacks& setbacks_;
  std::map<std::string, Drain> drains_;
  std::map<std::string, std::map<std::string, Course>> courses_;  // By node, then by service.
  Time leaderless_;                                               // When that was last seen.
  Scope next_look_;
};

}  // namespace swarmctl::test
