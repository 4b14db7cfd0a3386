#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "compose/convert.hpp"
#include "stack/cluster.hpp"
#include "stack/fields.hpp"
#include "stack/fingerprint.hpp"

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
};

struct Plan {
  std::vector<Step> steps;   // In the order to take them, with one for all that the manifest holds.
  std::vector<Step> unused;  // The stack's leftovers, in the order to remove them.
  std::vector<std::string> refusals;  // Why it may not be applied with these options.
  std::vector<std::string> warnings;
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
