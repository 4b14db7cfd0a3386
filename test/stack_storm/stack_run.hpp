#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stack/commands.hpp"
#include "test/support/rig.hpp"
#include "test/support/sim_command.hpp"

namespace swarmctl::test {

inline constexpr const char* kStackName = "shop";

// What an operator types.
struct Invocation {
  enum Verb { kApply, kRollback, kRemove };

  Verb verb = kApply;
  std::string file;
  compose::Variables variables;
  stack::ApplyOptions options;
  std::optional<std::int64_t> to;
  Duration timeout = std::chrono::minutes(10);
  std::string manager = "m1";
};

// One run of a stack command: all of its code but the flags and the printing.
class StackRun {
 public:
  StackRun(Rig& rig, Invocation invocation, std::uint64_t seed = 1);

  // Runs the simulation until the command has ended. Throws if it does not.
  StackRun& Wait();
  // The request that it is sending still arrives.
  void KillSoon();
  bool Killed() const { return command_.Ended() && !result; }
  bool Succeeded() const { return result && *result; }
  std::string Errors() const { return result && !*result ? result->error().message : ""; }

  const Invocation typed;
  // Is asked about each request, after a write has been added to `writes`.
  std::function<Mishap(const ApiRequest&)> on_send;

  std::vector<std::string> writes;  // As "POST /services/create".
  std::string output;               // Its progress and its warnings.
  std::optional<Result<void>> result;
  bool undone = false;
  std::optional<std::int64_t> revision;
  std::optional<std::int64_t> restores;

 private:
  void Run(clients::BlockingEngine& engine);

  Rig& rig_;
  SimCommand command_;
  Scope scope_;
};

// What `stack history` lists, over a connection with no faults. Empty if there is no such stack.
std::vector<stack::ListedRevision> ListedRevisions(Rig& rig);
// The same, each as "apply succeeded".
std::vector<std::string> CausesAndOutcomes(Rig& rig);

// The first word of an image's name says how its containers behave: `crashes`, `unhealthy` and
// `missing` are broken, `exits` ends well after 4 s, and `slow` takes 70 s to stop.
Conduct ConductOfImage(const SimService& service, const SimTask& task);

}  // namespace swarmctl::test
