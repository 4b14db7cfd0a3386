#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace swarmctl::test {

// What came of one run, or of many.
struct Findings {
  std::vector<std::string> violations;
  // How often each fault fired, each exception was used, and each kind of work was done.
  std::map<std::string, std::int64_t> counts;
};

}  // namespace swarmctl::test
