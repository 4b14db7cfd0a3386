#pragma once

#include <map>
#include <string>
#include <vector>

#include "compose/convert.hpp"
#include "stack/plan/plan.hpp"

namespace swarmctl::stack {

// What a stack consists of at one time. Specs name networks, secrets and configs, and hold no IDs.
struct Contents {
  using Resources = std::map<std::string, compose::Resource, std::less<>>;  // By name.

  Resources services;
  // The rest is what the services use and the stack owns.
  Resources networks;
  Resources configs;  // With their data. Left out if that is too large to store.
  // By name. A name may be given to other data after a prune, and these tell. A secret's comes from
  // its salted fingerprint, so it is no help in guessing the data.
  std::map<std::string, std::string, std::less<>> config_digests;
  std::map<std::string, std::string, std::less<>> secret_digests;
};

// The stack as it is. A move in progress leaves no trace here.
Contents LiveContents(std::string_view stack, const Cluster& cluster);

// The stack as the plan will leave it.
Contents PlannedContents(std::string_view stack, const Cluster& cluster, const Plan& plan,
                         bool prune);

// The steps that would take the services from `live` to `wanted`. They hold no specs.
std::vector<Step> FindDrift(const Contents& live, const Contents& wanted,
                            const PlanOptions& options = {});

bool SameContents(const Contents& one, const Contents& other, const PlanOptions& options = {});

// What restoring needs and cannot get back, each as "the secret NAME". The objects in `removed`
// are taken to be gone.
std::vector<std::string> FindMissing(const Contents& contents, const Cluster& cluster,
                                     const std::vector<Step>& removed = {});

// A stack that MakePlan turns into the way back to `contents`, with `restoring` set.
compose::UnresolvedStack AsStack(std::string_view stack, const Contents& contents,
                                 const Cluster& cluster, std::string_view where);

}  // namespace swarmctl::stack
