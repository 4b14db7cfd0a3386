#pragma once

#include <fmt/core.h>

#include "operations/console.hpp"
#include "test/support/rig.hpp"

namespace swarmctl::test {

// A script's console: it says yes, and keeps what it is told.
class SimConsole final : public operations::Console {
 public:
  explicit SimConsole(Rig& rig) : rig_(rig) {}

  void Say(std::string_view text) override { said += text; }
  void Complain(std::string_view message) override {
    rig_.Trace(message);
    said.append(message) += '\n';
  }
  bool Confirm(std::string_view /*consequences*/, std::string_view /*question*/) override {
    return true;
  }
  bool Interrupted() override { return interrupted; }
  std::string UniqueName() override {
    return fmt::format("{:x}", rig_.loop.Now().time_since_epoch().count() + rig_.names_made++);
  }

  std::string said;
  bool interrupted = false;

 private:
  Rig& rig_;
};

}  // namespace swarmctl::test
