#pragma once

#include <optional>

#include "test/support/swarm/api.hpp"

// The simulated Engine's configs, secrets and networks.
namespace swarmctl::test {

// Where objects of the kind, such as "secrets", are kept. Null for any other kind.
Shelf ShelfOf(std::string_view kind);

// Takes an ID or a name. Null if there is none.
const SimConfig* FindObject(const ClusterState& view, Shelf shelf, std::string_view name);

clients::HttpResponse ReadObjects(const ClusterState& view, const ApiRequest& request);
clients::HttpResponse WriteObject(SimSwarm& swarm, const ApiRequest& request,
                                  const json::object& spec);

// Puts the IDs of networks in place of their names. Gives a refusal if the spec names an object
// that is not there. What `service` names already is let pass, since tests make services directly.
std::optional<clients::HttpResponse> ResolveReferences(const ClusterState& view,
                                                       const SimService* service,
                                                       json::object& spec);

}  // namespace swarmctl::test
