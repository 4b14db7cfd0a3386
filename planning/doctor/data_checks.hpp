#pragma once

#include "planning/doctor/facts.hpp"
#include "planning/doctor/finding.hpp"

namespace swarmctl::planning {

// What is wrong with local data now.
Findings CheckData(const state::Store& store, const DoctorFacts& facts);

// A manager runs a Docker that corrupts a large Raft snapshot as it sends it to another.
bool MayCorruptSnapshots(const state::Store& store);
Findings CheckSnapshotSize(const state::Store& store, const DoctorFacts& facts);

}  // namespace swarmctl::planning
