#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/apply/run.hpp"
#include "stack/revisions/history.hpp"
#include "state/task.hpp"

namespace swarmctl::stack {
namespace {

// How long a network may stay busy once the services on it are gone.
constexpr Duration kNetworkPatience = std::chrono::seconds(60);

// Swarm deletes such a task once it has ended, which one that is lost with its node never reports.
bool HasLiveTasks(const StackTasks& stack_tasks, const std::set<std::string>& remaining_services) {
  const auto will_end = [&](auto& task) { return stack_tasks.Assess(task) != TaskHealth::kLost; };
  return std::ranges::any_of(stack_tasks.by_service, [&](const auto& entry) {
    return !remaining_services.contains(entry.first) && std::ranges::any_of(entry.second, will_end);
  });
}

// Also those of services that an interrupted run removed.
Result<void> AwaitTasksOfRemovedServices(Run& run) {
  Error why;
  do {
    const auto stack_tasks = ReadTasks(run.engine, run.stack);
    const auto services = List(run.engine, Kind::kService, run.stack);
    if (!stack_tasks || !services) {
      why = stack_tasks ? services.error() : stack_tasks.error();
      continue;
    }
    std::set<std::string> remaining;
    for (const auto& [name, service] : *services) remaining.insert(service.Id());
    if (!HasLiveTasks(*stack_tasks, remaining)) return {};
    why = {"timed out while the tasks of removed services were still stopping"};
  } while (run.Again());
  return why;
}

clients::EngineCall DeleteCall(const Step& step) {
  return {.method = "DELETE", .path = PathOf(step.kind, step.id)};
}

Result<void> UnlessGone(const Result<json::value>& reply) {
  if (reply || reply.error().kind == ErrorKind::kNotFound) return {};
  return reply.error();
}

Result<void> Delete(const Step& step, Run& run) {
  return UnlessGone(CallWithRetries(run.engine, DeleteCall(step)));
}

// Tasks hold a network for a moment after they stop, and a node keeps its own copy a moment more.
// A deploy in that moment would find the network, and then fail to use it.
Result<void> DeleteNetwork(const Step& step, Run& run) {
  const auto give_up = run.engine.Now() + kNetworkPatience;
  Result<void> deleted;
  do {
    deleted = UnlessGone(run.engine.Call(DeleteCall(step)));
    if (!deleted && deleted.error().message.find("in use by service") != std::string::npos) break;
    const auto left = List(run.engine, Kind::kNetwork, run.stack);
    if (left && (!left->contains(step.name) || left->at(step.name).Id() != step.id)) return {};
  } while (run.engine.Now() < give_up && run.Again());
  return deleted ? Error{"it is still there"} : deleted;
}

}  // namespace

Result<void> AllErrors(const std::vector<std::string>& messages) {
  if (messages.empty()) return {};
  return Error{fmt::format("{}", fmt::join(messages, "\n"))};
}

Result<void> Remove(const std::vector<Step>& steps, Run& run) {
  if (std::ranges::count(steps, Kind::kService, &Step::kind) > 0) {
    if (auto remembered = RememberData(run); !remembered) return remembered;
  }
  std::vector<std::string> errors;
  const auto remove = [&](const Step& step) {
    run.progress(fmt::format("Removing {} {}", Name(step.kind), Printable(step.name)));
    const auto gone = step.kind == Kind::kNetwork ? DeleteNetwork(step, run) : Delete(step, run);
    if (gone) {
      run.done.emplace_back(step).action = Action::kRemove;
    } else {
      errors.push_back(fmt::format("cannot remove the {} {}: {}", Name(step.kind), Quote(step.name),
                                   gone.error().message));
    }
  };
  for (const auto& step : steps) {
    if (step.kind == Kind::kService) remove(step);
  }
  if (const auto stopped = AwaitTasksOfRemovedServices(run); !stopped) {
    errors.push_back(stopped.error().message);
  }
  for (const auto& step : steps) {
    if (step.kind != Kind::kService) remove(step);
  }
  return AllErrors(errors);
}

Result<void> RemoveStack(Run& run) {
  // An empty name would match all that belongs to no stack.
  if (run.stack.empty()) return Error{"the stack name is empty"};
  const auto cluster = ReadCluster(run.engine, run.stack, Reach::kOwnServices);
  if (!cluster) return cluster.error();
  const auto steps = PlanRemoval(run.stack, *cluster);
  const auto revisions = PlanForgetting(run.stack, *cluster);
  if (steps.empty() && revisions.empty()) {
    run.warn(fmt::format("there is nothing in the stack {}", Quote(run.stack)));
  }
  if (auto removed = Remove(steps, run); !removed || revisions.empty()) return removed;
  run.progress("Removing its revisions");
  for (const auto& revision : revisions) {
    if (const auto gone = Delete(revision, run); !gone) {
      return Error{"cannot remove a revision: " + gone.error().message};
    }
  }
  return {};
}

}  // namespace swarmctl::stack
