#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "state/store.hpp"

namespace swarmctl::planning {

// Something about local data that needs a person. Events, the alert, `status` and `doctor` all take
// it from here.
struct DataTrouble {
  enum class Kind {
    kAway,       // A service runs on a node that does not have its data.
    kNodeGone,   // It waits for a node that will not return under that ID.
    kNodeDown,   // It waits for a node that is down.
    kRuledOut,   // It waits for a node that its own constraints exclude.
    kOtherCopy,  // It has run away from its data, and that copy may have writes of its own.
    kRecord,     // The record of where data is cannot be read, or is full.
  };

  Kind kind;
  std::string service;
  std::string hostname;
  std::string message;  // A sentence, and the way out.
  std::string episode;  // The same for every leader, and another if it happens again.
  // The node was drained or is out for a round, and has not been down for long.
  bool expected = false;
};

// As in `doctor` and the history: "data_away".
std::string_view Name(DataTrouble::Kind kind);

std::vector<DataTrouble> FindDataTroubles(const state::Store& store, WallTime now);

// The same machine, or one in its place, after it has joined again under a new ID.
const state::Node* RejoinedAs(const state::Store& store, const state::NodeId& id,
                              std::string_view hostname);

}  // namespace swarmctl::planning
