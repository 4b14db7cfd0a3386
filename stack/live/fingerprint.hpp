#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace swarmctl::stack {

// Swarm never gives a secret back, so a label must tell whether one has changed. Anyone with access
// to the API can read labels, so it holds a salted scrypt hash: each guess costs 32 MiB and about a
// tenth of a second, and equal secrets do not look equal.
class Fingerprints {
 public:
  // Each `use` gets a salt of its own, and keeps it. A revision names a secret by the fingerprint
  // in the run's first plan, so a later plan must not give it another.
  std::string Make(const std::string& use, std::string_view data);

  // False also for text that Make did not write.
  bool Matches(std::string_view fingerprint, std::string_view data);

  static bool IsReadable(std::string_view fingerprint);

 private:
  const std::string& Compute(std::string_view salt, std::string_view data);

  std::map<std::string, std::string> salts_;  // By use.
  // By salt and data, so that planning again is cheap.
  std::map<std::pair<std::string, std::string>, std::string> computed_;
};

}  // namespace swarmctl::stack
