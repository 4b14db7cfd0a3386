#pragma once

#include <set>
#include <string>
#include <vector>

#include "state/copies.hpp"
#include "state/store.hpp"

// Which services are copied off a node, with what, and where to.
namespace swarmctl::planning {

struct CopyWish {
  std::set<state::NodeId> from;
  std::string service;  // Only this one, and those that must go with it. If empty, all.
  state::NodeId to;     // If empty, one is chosen.
  state::DataRequest local_data;
  // For `move` and `retire`: a service is copied unless someone has said that it moves without its
  // data. A drain copies only those for which someone has said `copy`.
  bool by_default = false;
  std::vector<std::string> include;  // The paths and special volumes that an operator has named.
  bool force = false;                // Anonymous volumes may be lost.
  std::set<state::NodeId> avoid;  // Chosen last: a round has yet to restart them, or a copy failed.
};

struct CopyPlan {
  std::vector<state::Copy> copies;    // With no IDs yet.
  std::vector<std::string> refusals;  // For each service that should be copied and cannot, why.
};

// A quick test: false if PlanCopies would have nothing to say.
bool MayCopy(const state::Store& store, const CopyWish& wish);
CopyPlan PlanCopies(const state::Store& store, const CopyWish& wish);

// The cluster as it would be once the copies have ended well.
state::Store AfterCopies(const state::Store& store, const std::vector<state::Copy>& copies);

// What an operator should know of a copy before it begins, in sentences.
std::vector<std::string> Consequences(const state::Copy& copy);

}  // namespace swarmctl::planning
