#include "stack/rollout/stall.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "stack/live/fields.hpp"
#include "stack/rollout/task_count.hpp"

namespace swarmctl::stack {
namespace {

using state::TaskState;

// Swarm takes its next step within a second or two, unless a policy tells it to wait.
constexpr Duration kStallPatience = std::chrono::seconds(15);
// A longer gap between two looks may have been an election, during which Swarm could not act.
constexpr Duration kLongestLook = std::chrono::seconds(2);

// A task that has not ended.
struct OpenTask {
  const StackTask& task;
  TaskHealth health;

  // A job's task is on its way to its end for as long as it runs, so it never stalls.
  bool Serves() const { return health == TaskHealth::kServing && task.Wanted(); }
  bool Lost() const { return health == TaskHealth::kLost; }
  // The scheduler has refused it. One of a global service has its node even then.
  bool Unplaced() const {
    return task.Wanted() && task.state == TaskState::kPending && !task.error.empty() && !Lost();
  }
  // Starting, stopping or waiting out a restart delay.
  bool InFlight() const {
    const bool dropped = !task.Wanted() && task.state < TaskState::kAssigned;
    return !Lost() && !dropped && !Serves() && !Unplaced();
  }
};

std::vector<OpenTask> OpenTasks(const Live& service, const StackTasks& stack_tasks) {
  std::vector<OpenTask> open;
  for (const auto& task : stack_tasks.Of(service)) {
    const auto health = stack_tasks.Assess(task);
    if (health != TaskHealth::kEnded) open.push_back({task, health});
  }
  return open;
}

bool HoldsWantedHostPort(const OpenTask& holder, const Live& service) {
  for (const auto wanted : service.Spec()["EndpointSpec"]["Ports"].Items()) {
    if (wanted["PublishMode"].Text() != "host") continue;
    for (const auto held : holder.task.Raw()["Status"]["PortStatus"]["Ports"].Items()) {
      if (held["PublishedPort"].Integer() == wanted["PublishedPort"].Integer() &&
          held["Protocol"].Text() == wanted["Protocol"].Text()) {
        return true;
      }
    }
  }
  return false;
}

// Whether the task's own slot is still served, and the service's own tasks are all that keeps it
// from the nodes. The scheduler's message gives each node's first objection, with a count.
bool BlockedByOwnTasks(const OpenTask& unplaced, const std::vector<OpenTask>& open,
                       const Live& service) {
  const auto& task = unplaced.task;
  const bool global = task.slot == 0;
  bool slot_served = false;
  std::set<std::string> port_holders;
  for (const auto& other : open) {
    if (!other.Serves() || (global && other.task.node != task.node)) continue;
    slot_served = slot_served || other.task.slot == task.slot;
    if (HoldsWantedHostPort(other, service)) port_holders.insert(other.task.node.text);
  }
  const auto says = [&](std::string_view text) {
    return task.error.find(text) != std::string::npos;
  };
  if (!slot_served || says("insufficient resources") || says("not available")) return false;
  if (!says("port already in use")) return says("max replicas per node");
  return says(fmt::format("port already in use on {} node", port_holders.size()));
}

// Only --force is sure to replace the stuck task. Swarm ignores a write that changes nothing, and
// after any other write it may stop trying to place a task that it keeps.
std::string ForceAdvice(const Live& service, std::string_view options = "") {
  return fmt::format("run `docker service update --force {}{}`", options,
                     Printable(service.Name()));
}

std::optional<Stall> FindUnplaced(const Live& service, const std::vector<OpenTask>& open) {
  std::optional<Stall> stall;
  for (const auto& one : open) {
    if (!one.Unplaced()) continue;
    const auto what = fmt::format("task {} cannot be placed ({})", Printable(one.task.id.text),
                                  Printable(one.task.error));
    if (!BlockedByOwnTasks(one, open, service)) {
      stall = {Stall::kNoRoom, what + "; make room for it, or apply a spec that fits"};
      continue;
    }
    const bool overlaps = service.Spec()["UpdateConfig"]["Order"].Text() == "start-first";
    const auto way_out = overlaps ? ForceAdvice(service, "--update-order stop-first ") +
                                        ", and set that order in the stack file"
                                  : ForceAdvice(service);
    return Stall{
        Stall::kOwnTasks,
        fmt::format("{}, since the service's own tasks are in its way; {}", what, way_out)};
  }
  return stall;
}

Stall FindLeftBehind(const Live& service, const std::vector<OpenTask>& open) {
  const auto old = std::ranges::find_if(
      open, [&](const OpenTask& one) { return one.Serves() && !IsOfSpec(one.task, service); });
  if (old == open.end()) return {};
  const auto lost = std::ranges::find_if(open, [&](const OpenTask& one) {
    return one.Lost() && !one.task.Started() && IsOfSpec(one.task, service);
  });
  if (lost != open.end()) {
    return {Stall::kNodeDown, fmt::format("task {} is on a node that is down; bring it back, or {}",
                                          Printable(lost->task.id.text), ForceAdvice(service))};
  }
  return {Stall::kLeftBehind,
          fmt::format("task {} is of another spec, and Swarm is not replacing it; {}",
                      Printable(old->task.id.text), ForceAdvice(service))};
}

}  // namespace

std::optional<Stall> StallWatch::Observe(const Live& service, const StackTasks& stack_tasks,
                                         Time now) {
  const auto open = OpenTasks(service, stack_tasks);
  Picture picture;
  for (const auto& one : open) {
    picture.emplace_back(one.task.id.text, one.task.desired, one.task.state);
  }
  std::ranges::sort(picture);
  const bool still =
      last_look_ && picture == picture_ && std::ranges::none_of(open, &OpenTask::InFlight);
  still_for_ =
      still ? still_for_ + std::min<Duration>(now - *last_look_, kLongestLook) : Duration();
  picture_ = std::move(picture);
  last_look_ = now;

  // Swarm waits for the delay after each batch, and for the monitor period after the last.
  const bool back = JsonView(service.raw)["UpdateStatus"]["State"].Text() == "rollback_started";
  const auto policy = service.Spec()[back ? "RollbackConfig" : "UpdateConfig"];
  if (still_for_ < kStallPatience) return std::nullopt;
  const auto beyond_patience = still_for_ - kStallPatience;
  const auto delay = std::max(Duration(policy["Delay"].Integer()), Duration());
  if (beyond_patience < delay) return std::nullopt;
  if (auto unplaced = FindUnplaced(service, open)) return unplaced;
  const auto monitor = std::max(MonitorOf(policy), MonitorOf({}));
  if (beyond_patience - delay < monitor) return std::nullopt;
  return FindLeftBehind(service, open);
}

}  // namespace swarmctl::stack
