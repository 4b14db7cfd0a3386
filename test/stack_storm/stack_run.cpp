#include "test/stack_storm/stack_run.hpp"

#include <fmt/core.h>
#include <stdexcept>

namespace swarmctl::test {

using namespace std::chrono_literals;

StackRun::StackRun(Rig& rig, Invocation invocation, std::uint64_t seed)
    : typed(std::move(invocation)),
      rig_(rig),
      command_(rig.loop, rig.swarm, typed.manager, seed, [this](auto& engine) { Run(engine); }) {
  command_.transport.on_send = [this](const ApiRequest& request) {
    if (request.IsWrite()) {
      rig_.Trace("command: " + writes.emplace_back(request.method + " " + request.path));
    }
    return on_send ? on_send(request) : Mishap::kNone;
  };
}

void StackRun::Run(clients::BlockingEngine& engine) {
  const auto print = [this](const std::string& line) {
    rig_.Trace("command prints: " + line);
    output += line + "\n";
  };
  stack::Run run{.engine = engine,
                 .stack = kStackName,
                 .deadline = engine.Now() + typed.timeout,
                 .progress = print,
                 .warn = print};
  auto options = typed.options;
  options.start_history = true;
  const auto registries = stack::AskThrough(engine, std::nullopt);
  if (typed.verb == Invocation::kApply) {
    const auto wanted = compose::ConvertUnresolved({.name = kStackName,
                                                    .files = {{"stack.yml", typed.file}},
                                                    .directory = "/app",
                                                    .variables = typed.variables});
    result = Apply(wanted.value(), options, registries, run);
  } else if (typed.verb == Invocation::kRollback) {
    result = Rollback(typed.to, options, registries, {}, run);
  } else {
    result = RemoveStacks({kStackName}, run);
  }
  undone = run.undone;
  revision = run.revision;
  restores = run.restores;
  rig_.Trace(Succeeded() ? "command succeeds" : "command fails: " + Errors());
}

StackRun& StackRun::Wait() {
  if (!rig_.loop.RunUntil([this] { return command_.Ended(); })) {
    throw std::runtime_error("a stack command did not end:\n" + output);
  }
  return *this;
}

void StackRun::KillSoon() {
  rig_.loop.After({}, scope_.Token(), [this] {
    if (!command_.Ended()) rig_.Trace("command is killed");
    command_.Kill();
  });
}

std::vector<stack::ListedRevision> ListedRevisions(Rig& rig) {
  std::vector<stack::ListedRevision> revisions;
  const SimCommand command(rig.loop, rig.swarm, "m1", 1, [&](auto& engine) {
    auto listed = stack::ListRevisions(kStackName, engine);
    if (listed || !listed.error().message.starts_with("there is no stack")) {
      revisions = std::move(listed).value();
    }
  });
  if (!rig.loop.RunUntil([&] { return command.Ended(); })) throw std::runtime_error("no history");
  return revisions;
}

std::vector<std::string> CausesAndOutcomes(Rig& rig) {
  std::vector<std::string> lines;
  for (const auto& listed : ListedRevisions(rig)) {
    const auto& revision = listed.revision;
    lines.push_back(fmt::format("{} {}", Name(revision.cause), Name(revision.outcome)));
  }
  return lines;
}

Conduct ConductOfImage(const SimService& /*service*/, const SimTask& task) {
  using Fate = Conduct::Fate;
  const auto image = task.revision->Task()["ContainerSpec"]["Image"].Text();
  if (image.starts_with("crashes")) return {.fate = Fate::kCrashes, .start = 1s, .life = 1s};
  if (image.starts_with("unhealthy")) return {.fate = Fate::kUnhealthy};
  if (image.starts_with("missing")) return {.fate = Fate::kRejected};
  if (image.starts_with("exits")) return {.fate = Fate::kExits, .start = 1s, .life = 4s};
  return {.start = 2s, .stop = image.starts_with("slow") ? 70s : 1s};
}

}  // namespace swarmctl::test
