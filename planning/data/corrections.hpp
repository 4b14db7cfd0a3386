#pragma once

#include <string>
#include <vector>

#include "state/store.hpp"

// What `swarmctl data use` and `swarmctl data forget` make of the record.
namespace swarmctl::planning {

struct Correction {
  state::DataMap map;
  std::vector<std::string> consequences;  // Sentences, for a person to agree to.
};

// The node has the true copy of all that the service mounts, and its earlier home no longer
// matters.
Result<Correction> UseData(const state::Store& store, const state::Workload& workload,
                           const state::Node& node);

// The service did not stay up on the copy that it was given, so those that it had are protected
// again.
Correction ProtectAgain(const state::Store& store, const std::string& service,
                        const std::set<state::NodeId>& earlier_homes);

// `node` is a hostname or an ID, also of a node that is gone. An empty `volume` means all there.
Result<Correction> ForgetData(const state::Store& store, std::string_view node,
                              std::string_view volume);

}  // namespace swarmctl::planning
