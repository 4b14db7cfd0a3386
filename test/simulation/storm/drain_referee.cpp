#include "test/simulation/storm/drain_referee.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "test/support/swarm/scheduler.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr Duration kBetweenLooks = 100ms;
constexpr Duration kLongestAftermath = 12s;
// A drain plans again each second, and then has to write.
constexpr Duration kTimeToNotice = 1500ms;
// In a storm a task starts within 2.5 s and soaks for 2 s. The rest is for the writes.
constexpr Duration kTimeForAMove = 8s;

// A new leader leaves the nodes that the last one held paused for this long.
constexpr Duration kOldHoldsStand = 10s;

constexpr std::string_view kNoRoom = "a drain had nowhere to put the task";
constexpr std::string_view kPausedRollout = "a drain met a paused rollout";
constexpr std::string_view kForceUpdate = "a drain waited for a force-update that a pass had begun";
constexpr std::string_view kOutOfTime = "faults used up a drain's time";

bool HasTaskOn(const SimService& service, const std::string& node) {
  return std::ranges::any_of(service.tasks, [&](const auto& entry) {
    return entry.second.node == node && entry.second.Wanted();
  });
}

// A write would make Swarm stop its next task early, so no move can begin.
bool IsBeingForceUpdated(const SimService& service) {
  return service.update_state == "updating" && service.current->sender.name != Sender().name &&
         !service.current->View()["Labels"]["swarmctl.move"];
}

// The slots that have a task on a node for which `counts` is true.
template <class Test>
std::int64_t CountPlacedSlots(const SimService& service, Test counts) {
  std::set<std::int64_t> slots;
  for (const auto& [serial, task] : service.tasks) {
    if (task.Wanted() && !task.node.empty() && counts(task.node)) slots.insert(task.slot);
  }
  return std::ssize(slots);
}

}  // namespace

void DrainReferee::NoteAsked(const std::string& node, bool waits) {
  drains_[node] = {rig_.loop.Now(), waits};
  courses_.erase(node);
  rig_.loop.After(kBetweenLooks, next_look_.Reset(), [this] { Look(); });
}

void DrainReferee::NoticeNode(const SimNode& node) {
  const auto found = drains_.find(node.id);
  if (found == drains_.end()) return;
  auto& drain = found->second;
  drain.seen_down = drain.seen_down || node.Down();
  if (node.Labels()["swarmctl.drain"]) {
    drain.ended.reset();
  } else if (!drain.ended && node.Availability() == "drain") {
    drain.ended = rig_.loop.Now();
  }
}

const DrainReferee::Drain* DrainReferee::Find(const std::string& node) const {
  const auto found = drains_.find(node);
  return found == drains_.end() ? nullptr : &found->second;
}

const DrainReferee::Drain* DrainReferee::Recent(const std::string& node) const {
  const auto* drain = Find(node);
  const bool over =
      drain != nullptr && drain->ended && rig_.loop.Now() - *drain->ended > kLongestAftermath;
  return over ? nullptr : drain;
}

bool DrainReferee::Leaving(const std::string& node) const {
  const auto* drain = Find(node);
  return drain != nullptr && !drain->ended;
}

void DrainReferee::Look() {
  if (setbacks_.Leaderless()) leaderless_ = rig_.loop.Now();
  bool any = false;
  for (auto& [node, drain] : drains_) {
    if (drain.waits || Recent(node) == nullptr || !rig_.swarm.State().nodes.contains(node))
      continue;
    any = true;
    drain.resumed = drain.resumed || leaderless_ == rig_.loop.Now();
    const bool refused =
        setbacks_.LeaderIsShuttingDown() && !rig_.swarm.Node(node).Labels()["swarmctl.drain"];
    for (const auto& [id, service] : rig_.swarm.State().services) {
      if (!HasTaskOn(service, node)) continue;
      if (refused) courses_[node][id].lost[kOutOfTime] += kBetweenLooks;
      Follow(service, courses_[node][id], refused ? Duration() : kBetweenLooks);
    }
  }
  if (any) rig_.loop.After(kBetweenLooks, next_look_.Reset(), [this] { Look(); });
}

// A hold and a failover each close a node only for a moment, which a drain must wait out.
bool DrainReferee::HasRoomFor(const SimService& service, const Revision& spec,
                              bool on_held_nodes) const {
  return HasRoom(rig_.swarm.State(), service, spec, [&](const SimNode& node) {
    return !node.Down() && !Leaving(node.id) &&
           (node.Availability() == "active" || (on_held_nodes && node.Labels()["swarmctl.hold"]));
  });
}

std::string_view DrainReferee::ObstacleTo(const SimService& service, const Revision& spec) const {
  const auto placed = CountPlacedSlots(service, [&](const auto& node) { return !Leaving(node); });
  if (placed < spec.replicas && !HasRoomFor(service, spec, true)) return kNoRoom;
  return service.update_state.ends_with("paused") ? kPausedRollout : "";
}

void DrainReferee::Follow(const SimService& service, Course& course, Duration span) const {
  const auto now = rig_.loop.Now();
  if (std::exchange(course.seen, service.current) != service.current)
    course.owners_spec = std::make_shared<Revision>(owners_.IntentOf(service).spec, 0, Sender());
  if (const auto obstacle = ObstacleTo(service, *course.owners_spec); !obstacle.empty()) {
    course.obstacle = obstacle;
    course.since_obstacle = course.clear = {};
    course.lost[obstacle] += span;
    return;
  }
  const bool leaderless = setbacks_.Leaderless();
  const bool old_hold = now - leaderless_ < kOldHoldsStand &&
                        HasRoomFor(service, *course.owners_spec, true) &&
                        !HasRoomFor(service, *course.owners_spec, false);
  const bool held_up = leaderless || setbacks_.Slowed(service) || setbacks_.MayNotKnowANode();
  const bool set_back = leaderless || old_hold || setbacks_.Disturbed(service);
  if (!held_up) course.since_obstacle += span;
  if (set_back) course.clear = {};
  if (held_up || set_back) {
    course.lost[kOutOfTime] += span;
  } else {
    (IsBeingForceUpdated(service) ? course.lost[kForceUpdate] : course.clear) += span;
  }
  course.longest_clear = std::max(course.longest_clear, course.clear);
}

// By the rules in docs/reference/what-moves.md, not by the controller's own schedule.
bool DrainReferee::Overdue(const Drain& drain, const SimService& service,
                           const std::string& node) const {
  const auto timeout = rig_.settings.drain_timeout;
  const auto margin = std::min<Duration>(10s, timeout / 3);
  // A drain that is resumed goes by the wall clock, but has twice the margin at least.
  const auto length = drain.resumed && setbacks_.ClockJumped() ? 2 * margin : timeout;
  auto to_stop = margin;
  for (const auto& [id, other] : rig_.swarm.State().services) {
    const Duration grace(other.current->Task()["ContainerSpec"]["StopGracePeriod"].Integer());
    const auto was_here = [&](const auto& entry) { return entry.second.node == node; };
    if (&other == &service || std::ranges::any_of(other.tasks, was_here))
      to_stop = std::max(to_stop, std::min(grace + 3s, length * 2 / 3));
  }
  return rig_.loop.Now() - drain.asked >= length - to_stop - 1s;
}

std::string_view DrainReferee::Excuse(const SimService& service, const SimTask& task) {
  const auto* drain = Recent(task.node);
  if (drain == nullptr || drain->waits) return {};
  auto& course = courses_[task.node][service.id];
  Follow(service, course, {});
  const auto placed = CountPlacedSlots(service, [](const auto& /*node*/) { return true; });
  // If its replacement has a node, it is only time that this task lacked. But a deposed leader may
  // know neither of the room nor of the move that its successor has begun.
  const bool replaced = course.obstacle == kNoRoom && placed >= course.owners_spec->replicas &&
                        std::ranges::count_if(rig_.instances, &Instance::Leads) < 2;
  if (!course.obstacle.empty() && course.since_obstacle < kTimeToNotice && !replaced)
    return course.obstacle;
  if (!Overdue(*drain, service, task.node) || course.longest_clear >= kTimeForAMove ||
      course.lost.empty())
    return {};
  return std::ranges::max_element(course.lost, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

std::string DrainReferee::Describe(const SimService& service, const SimTask& task) const {
  const auto* drain = Recent(task.node);
  if (drain == nullptr || drain->waits) return {};
  const auto& course = courses_.at(task.node).at(service.id);
  return fmt::format(", {:.1f} s into a drain that had {:.1f} s with nothing in its way",
                     Seconds(rig_.loop.Now() - drain->asked), Seconds(course.longest_clear));
}

}  // namespace swarmctl::test
