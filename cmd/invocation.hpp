#pragma once

#include <functional>

#include "cmd/terminal.hpp"
#include "operations/leader/leader.hpp"

namespace swarmctl::cmd {

// What every command that looks at a cluster is given.
struct Invocation {
  Environment environment;    // With -H and --context applied.
  bool engine_named = false;  // By one of those two.
  bool as_json = false;

  Style Look() const { return ChooseStyle(environment); }

  // Prints the report as JSON, or else what `text` makes of it.
  template <class Report, class Text>
  void Show(const Report& report, Text text) const {
    if (!as_json) return Print(text(Look(), report));
    if constexpr (requires { ToJson(report); }) {
      PrintJson(ToJson(report));
    } else {
      PrintJson(Encode(report));
    }
  }

  // Connects to the manager that is meant, and gives the command's exit code.
  int WithEngine(const std::function<int(clients::BlockingEngine&, Terminal&)>& command) const;
  // The same for a command that plans. Bad settings in the environment are a usage error.
  int WithPlanner(const std::function<int(clients::BlockingEngine&, Terminal&)>& command) const;
  // Talks to the controller on this machine if its token is at hand and no Engine is named.
  // Otherwise it goes through Swarm.
  int WithLeader(const std::function<int(operations::Leader&, Terminal&)>& command) const;
};

void ComplainOfUnknownVariables(const Environment& environment);

}  // namespace swarmctl::cmd
