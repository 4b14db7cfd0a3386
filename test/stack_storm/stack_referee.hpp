#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "test/simulation/storm/volume_referee.hpp"
#include "test/stack_storm/release.hpp"

namespace swarmctl::test {

// Holds what the stack commands report, and what they record, against the Swarm's own truth.
//
// An operator has one aim at a time, and runs a command for it until that has had its say.
class StackReferee {
 public:
  StackReferee(Rig& rig, Findings& findings);

  // Before the first run for an aim. With `whole`, the stack must have no other service.
  void Aim(Release release, bool whole);
  // After each run. True if the aim needs no further one: it is reached, or is known to be broken.
  // A run that is `undisturbed` must get that far.
  bool Judge(const StackRun& run, bool undisturbed);
  // Once a good release stands and all is calm.
  void JudgeLeftovers();

 private:
  using Revisions = std::vector<stack::ListedRevision>;

  void Notice(const Change& change);
  void JudgeSpecs();
  void JudgeTasks(const SimService& service);
  void JudgeUndoing();
  void JudgeHistory(const StackRun& run, const Revisions& revisions);
  // Each service's spec, without what may differ when the same release is written again.
  std::map<std::string, json::object> Specs() const;
  std::vector<std::string> Leftovers() const;
  void Violate(std::string what);

  Rig& rig_;
  Findings& findings_;
  Findings of_volumes_;
  VolumeReferee volumes_{rig_, of_volumes_};
  Release aim_;
  bool whole_ = false;
  Release release_before_;
  std::map<std::string, json::object> specs_before_;
  std::int64_t revision_before_ = 0;
  std::int64_t last_revision_ = 0;
  Scope scope_;
};

}  // namespace swarmctl::test
