#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "compose/convert.hpp"
#include "stack/live/cluster.hpp"
#include "stack/live/fields.hpp"
#include "stack/live/fingerprint.hpp"
#include "state/move_record.hpp"

namespace swarmctl::stack {

// On a later version of a secret or config: the name of the first.
inline constexpr std::string_view kVersionOfLabel = "swarmctl.version-of";
// Fingerprints, on a secret of its data and on a service of the registry login that it holds.
inline constexpr std::string_view kFingerprintLabel = "swarmctl.fingerprint";
inline constexpr std::string_view kRegistryAuthLabel = "swarmctl.registry-auth";

enum class ResolveImage { kAlways, kChanged, kNever };

struct PlanOptions {
  ResolveImage resolve_image = ResolveImage::kAlways;
  bool keep_replicas = false;
  bool prune = false;
  bool recreate = false;
  bool rotate_secrets = false;
  bool allow_stale_volumes = false;
  bool show_env = false;
  // The stack is a revision. Swarm has taken its specs before, so they are sent just as they are,
  // and only services are pruned.
  bool restoring = false;
  bool skip_jobs = false;  // When restoring, jobs stay as they are.
  bool discard_anonymous_volumes = false;
};

struct ImagePin {
  std::string digest;
  json::array platforms;
};

// What planning must ask of registries.
struct Registries {
  std::function<Result<ImagePin>(const std::string& image)> pin;
  // The X-Registry-Auth header to store with a service; empty for none.
  std::function<Result<std::string>(const std::string& image)> auth;
};

enum class Action { kKeep, kCreate, kUpdate, kRecreate, kRemove };

std::string_view Name(Action action);

// How a service is written so that it stays with its local data, and never runs twice on it.
struct Precautions {
  struct Write {
    json::object spec;
    state::MoveRecord record;
    std::string purpose;
    bool is_new_spec = false;  // Otherwise it is the one that the service has.
  };

  Duration stop_time{};   // The longest that one of its tasks may take to exit.
  std::string waits_for;  // If it is set, nothing may be written yet.
  // A write that must come before the step's own. The plan is made again after it.
  std::optional<Write> first;
  std::optional<state::MoveRecord> record;  // The edits that the step's own write carries.
  bool must_watch = false;  // Another write must follow its rollout, even under --detach.
  bool stands = false;      // The pin is for good, so the controller may look after it at once.
};

struct Step {
  Kind kind = Kind::kService;
  Action action = Action::kKeep;
  std::string name;
  std::string id;  // Of the live object, if there is one.
  std::int64_t version = 0;
  json::object spec;  // To write. A new secret's holds its data, so never print this.
  std::string registry_auth;
  std::vector<FieldChange> fields;
  std::string reason;  // Where the fields do not say it.
  // The controller is moving one of the service's tasks, and means to be done by then.
  std::optional<WallTime> moving_until;
  std::vector<compose::Dependency> after;  // Each is an earlier step of the plan.
  bool must_complete = false;
  bool awaits_run = false;  // A write now would stop a migration half way.
  std::optional<Precautions> precautions;
  std::vector<std::string> displaces;  // The IDs of services whose data it takes over.
};

struct Plan {
  std::vector<Step> steps;   // In the order to take them, with one for all that the manifest holds.
  std::vector<Step> unused;  // The stack's leftovers, in the order to remove them.
  std::vector<std::string> refusals;  // Why it may not be applied with these options.
  std::vector<std::string> warnings;
  std::vector<Step> skipped_jobs;
};

// Until a secret or config is created, the services that use it hold this as its ID.
std::string PendingId(Kind kind, std::string_view name);

// Checks all that can be checked without a write, and reports every problem at once.
Result<Plan> MakePlan(const compose::UnresolvedStack& stack, const Cluster& cluster,
                      const PlanOptions& options, const Registries& registries,
                      Fingerprints& fingerprints);

// What Swarm itself would refuse, as far as that can be told without a cluster.
std::vector<std::string> CheckSpecs(const compose::UnresolvedStack& stack);
// The part of that which is about secrets and configs that are too large.
std::vector<std::string> CheckDataSizes(const compose::UnresolvedStack& stack);

// The ports of a service that no other may publish, as "80/tcp", and whether each is in host mode.
std::map<std::string, bool> PublishedPorts(JsonView spec);

bool IsAttached(const Live& service, std::string_view network_id);

// Whether taking the plan writes or removes anything.
bool ChangesAnything(const Plan& plan, const PlanOptions& options);

// All of a stack's objects, in the order to remove them.
std::vector<Step> PlanRemoval(std::string_view stack, const Cluster& cluster);

}  // namespace swarmctl::stack
