#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace swarmctl::test {

inline constexpr std::string_view kException = "exception: ";

inline std::string ExceptionCount(std::string_view name) {
  return std::string(kException).append(name);
}

// What came of one run, or of many.
struct Findings {
  using Counts = std::map<std::string, std::int64_t>;

  // Lets a case pass that breaks an invariant. The storm must have a ceiling for it.
  void Excuse(std::string_view name) { ++counts[ExceptionCount(name)]; }

  std::vector<std::string> violations;
  // How often each "fault: " fired, each "exception: " was met, and each "work: " was done.
  Counts counts;
};

}  // namespace swarmctl::test
