#pragma once

#include <map>
#include <string>
#include <vector>

#include "stack/plan/plan.hpp"

namespace swarmctl::stack {

// What the parts of MakePlan share.
struct Planning {
  const compose::UnresolvedStack& stack;
  const Cluster& cluster;
  const PlanOptions& options;
  const Registries& registries;
  Fingerprints& fingerprints;
  Plan plan;
  std::vector<std::string> errors;

  void Fail(const compose::Resource& resource, std::string_view message) {
    errors.push_back(resource.where + ": " + std::string(message));
  }

  // Fails unless `live`, which has the name that `resource` wants, is this stack's.
  bool CheckOwner(const compose::Resource& resource, const Live& live);
};

// A step that leaves `live` as it is.
Step Keep(const Live& live);

// Keeps the version of a secret or config that holds the wanted data, or makes a new one.
Step PlanData(Kind kind, const compose::Resource& wanted, Planning& planning);

Step PlanService(const compose::Resource& wanted, Planning& planning);

// Gives each service's step what it comes after, and sorts the steps so that it does.
void PutInOrder(Planning& planning);

// `service` is not in the manifest, but holds something that the manifest needs.
void ClearTheWay(const Live& service, std::string_view holds, Planning& planning);

// Gives precautions to each step that needs them, and refuses what would part a service from its
// data.
void PlanPrecautions(Planning& planning);

// A node keeps a volume as it first made it, whatever a later mount asks for.
void CheckVolumes(Planning& planning);

}  // namespace swarmctl::stack
