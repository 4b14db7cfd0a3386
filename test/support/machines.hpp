#pragma once

#include <functional>

#include "test/support/rig.hpp"

namespace swarmctl::test {

// Reboots the rig's machines. A manager's controller dies with it, and starts again only once the
// node is active, as a global service's task does.
class Machines {
 public:
  explicit Machines(Rig& rig);

  // It goes down after `delay`, for `downtime`.
  void Reboot(const std::string& node, Duration delay, Duration downtime);
  // A reboot has been asked for, and has not ended.
  bool Rebooting(const std::string& node) const { return rebooting_.contains(node); }
  bool AnyRebooting() const { return !rebooting_.empty(); }

  Duration election = std::chrono::seconds(10);
  std::string favourite;  // It wins each election that it is alive for.

 private:
  void Elect();
  void StartControllers();

  Rig& rig_;
  std::multiset<std::string> rebooting_;
  std::set<Instance*> stopped_;
  Scope scope_;
};

}  // namespace swarmctl::test
