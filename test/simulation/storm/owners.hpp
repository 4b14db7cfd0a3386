#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "test/support/rig.hpp"

namespace swarmctl::test {

// What a service's owner means it to be, and what the safety rules then allow.
struct Intent {
  json::object spec;
  bool tied = false;
  bool opted_out = false;
  bool untouchable = false;  // Global, a job, or with a label that cannot be read.
  bool exclusive = false;    // Two tasks of one slot must never run together.
  // The owner scaled to the very count that a move held, and this is the count before.
  std::optional<std::int64_t> hidden_scale_from;
  // The release that a rollback must return to. Null if there is none, or if it is this one again.
  std::shared_ptr<const Intent> previous;

  std::int64_t Replicas() const;
  bool MayOverlap() const;
};

// The people who own the services. They keep their own account of each spec, apart from Swarm's.
class Owners {
 public:
  Owners(Rig& rig, Random& random);

  // An `awkward` one may be large, slow to stop, or resting between runs.
  void CreateService(bool awkward = false);
  // Like `docker service update`, these edit the live spec, whatever else is in it.
  void Deploy(const std::string& id);
  void Scale(const std::string& id);
  void Tweak(const std::string& id);
  void RotateCredential(const std::string& id);
  // Like `docker stack deploy`, this writes the whole spec.
  void Overwrite(const std::string& id);
  // Says whether there was anything to roll back to.
  bool Rollback(const std::string& id);
  // Removes the service, and creates another.
  void Replace(const std::string& id);
  // Ends each rollout that never would: with a new image, or with no replicas if it has no room.
  void Repair();

  const Intent& IntentOf(const SimService& service) const;
  // The owner has asked for a rollback, and Swarm alone has not carried it out.
  bool AwaitsRollback(const SimService& service) const { return rollbacks_.contains(service.id); }
  // A controller wrote it to carry out a rollback.
  bool IsRestored(const RevisionPtr& revision) const { return restored_.contains(revision); }
  static bool IsBroken(const Revision& revision);

 private:
  Intent Invent(const std::string& name);
  void MakeAwkward(Intent& intent);
  bool SaidRollbackIsLost(const SimService& service) const;
  void Patch(const std::string& id, const EditSpec& edit, Sender sender = {});
  void Notice(const Change& change);

  Rig& rig_;
  Random& random_;
  int serial_ = 0;
  std::optional<Intent> writing_;
  // By revision, so that a rollback brings back the intent that went with the spec.
  std::map<RevisionPtr, Intent> intents_;
  std::map<std::string, RevisionPtr> current_;  // By service.
  std::map<std::string, Intent> rollbacks_;     // What each such service is to become.
  std::set<RevisionPtr> restored_;
  Scope scope_;
};

}  // namespace swarmctl::test
