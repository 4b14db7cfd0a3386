#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "test/simulation/storm/findings.hpp"

namespace swarmctl::test {

// How often each exception may be met in 1,000 seeds. One that is not listed may never be.
using Ceilings = std::map<std::string, double>;

// One storm, and what a run of many seeds must show.
struct Sweep {
  std::function<Findings(std::uint64_t seed)> run;
  std::int64_t quick_seeds = 0;
  std::int64_t full_seeds = 0;
  Ceilings ceilings;
  std::vector<std::string> must_happen;  // Counts that a long run must not leave at zero.
};

// Runs the seeds that ChosenSeeds gives, prints the counts, and fails the test for each violation
// and for each fault that JudgeCounts finds. A long run is shared among SWARMCTL_JOBS processes, by
// default one for each core.
void RunSweep(const Sweep& sweep);

// What is wrong with the counts of that many seeds.
std::vector<std::string> JudgeCounts(const Sweep& sweep, const Findings::Counts& counts,
                                     std::int64_t seeds);

}  // namespace swarmctl::test
