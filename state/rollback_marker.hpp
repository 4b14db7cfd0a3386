#pragma once

#include <string>

#include "state/ids.hpp"
#include "state/labels.hpp"

namespace swarmctl::state {

// swarmctl.rollback. Swarm keeps one previous spec, and each write of ours replaces it. So our work
// ends with the owner's spec plus this label, and then the owner's spec alone. The label is left in
// the previous spec, where `docker service rollback` finds it and so tells us what the owner wants.
struct RollbackMarker {
  Version saved = 0;   // Names the saved copy of the owner's previous spec. Zero if there is none.
  std::string engine;  // The Docker version that has written the service, if that matters to it.

  bool operator==(const RollbackMarker&) const = default;
  bool Empty() const { return saved == 0 && engine.empty(); }
};

json::object WithMarker(json::object spec, const RollbackMarker& marker);

// A marker that goes ahead of a force-update. A rollback just then leaves it in the previous spec,
// where it must not be taken for the end of our work.
json::object WithEarlyMarker(json::object spec, const RollbackMarker& marker);
bool HasEarlyMarker(JsonView spec);

// `spec`, to be rolled out under its own RollbackConfig as Swarm's own rollback would be. If that
// takes an edit, a marker says how to undo it.
json::object WithRollbackPolicy(json::object spec);

// These fail if the label is unreadable. A spec that has none gives an empty marker.
Result<RollbackMarker> ReadMarker(JsonView spec);
Result<void> RemoveMarker(json::object& spec);

}  // namespace swarmctl::state
