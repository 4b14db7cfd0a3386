#pragma once

#include <string>

#include "planning/model/constraints.hpp"
#include "state/store.hpp"

// Which of a service's data can wait for its node, and whether the service waits with it.
namespace swarmctl::planning {

// Its local data that a later task on the same node finds again, in words. Empty if it has none.
std::string KeepableData(const state::Service& service);

// Its writable anonymous volumes, in words. No later task gets those, on any node.
std::string AnonymousData(const state::Service& service);

// A drain that stops its task loses such a volume, and nobody has said that it may.
bool LosesAnonymousData(const state::Service& service, const state::DataRequest& request);

// Two of its tasks on one node would write to the same files, and its owner has not allowed that.
bool NeedsSoleWriter(const state::Service& service);

enum class Staying {
  kNo,
  kByPin,          // We must pin it before its task stops.
  kByConstraints,  // Its owner's constraints leave it no other node, whatever anyone has said.
};

// Whether it waits with its data for a node that is drained.
Staying HowItStays(const state::Service& service, const state::DataRequest& request,
                   const state::Store& store);
Staying HowItStays(const state::Service& service, const state::DataRequest& request,
                   const NodeFinder& nodes);

}  // namespace swarmctl::planning
