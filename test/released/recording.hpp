#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "test/support/rig.hpp"

namespace swarmctl::test {

// What a released controller left in a real Swarm: one file of RELEASE/labels/.
struct Recording {
  std::string name;  // Of the release and the scene, fit to name a test.
  std::string text;  // With <NAME> wherever Swarm had an ID.

  json::object Parsed() const { return ParseJson(text).value().as_object(); }
  friend void PrintTo(const Recording& recording, std::ostream* out) { *out << recording.name; }
};

// A recorded config as the Engine takes it.
json::object ConfigSpec(JsonView recorded);

// Those of every release. Throws if there are none.
std::vector<Recording> Recordings();

// Puts a recording into a rig that has no workers yet, as it is `after` it was made. Returns the
// recording with the rig's node IDs.
json::object Restore(const Recording& recording, Duration after, Rig& rig);

}  // namespace swarmctl::test
