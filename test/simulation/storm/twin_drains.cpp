#include "test/simulation/storm/twin_drains.hpp"

#include <fmt/core.h>

#include "test/simulation/storm/faults.hpp"
#include "test/simulation/storm/leavers.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

// What became of one service.
struct Fate {
  int running_before = 0;
  int running = 0;            // After the drains.
  int waiting = 0;            // Tasks that the scheduler was then still trying to place.
  int running_with_room = 0;  // Once more workers had joined.
  int started = 0;
  bool kept = false;  // With its volume, which Swarm's drain would leave behind.
  bool restarts = true;
  bool rests = false;
};
using Fates = std::map<std::string, Fate>;

class DrainTrial {
 public:
  // The two trials of a seed are alike until the first drain is asked for.
  DrainTrial(std::uint64_t seed, Findings& findings)
      : random_(~seed), rig_({.managers = 3, .workers = 0, .seed = seed}), findings_(findings) {
    for (int n = random_.Between(2, 4); n > 0; --n) workers_.push_back(JoinWorker());
    rig_.loop.RunFor(1min);
    for (int n = random_.Between(3, 5); n > 0; --n) owners_.CreateService(true);
    rig_.loop.RunFor(1min);
    random_.Shuffle(workers_);
    workers_.resize(workers_.size() > 2 ? random_.Between(1, 2) : 1);
    for (const auto& node : workers_)
      asked_after_[node] = random_.Percent(50) ? Duration() : random_.Span(0s, 8s);
    rig_.swarm.OnChange(scope_.Token(), [this](const Change& change) {
      changed_ = rig_.loop.Now();
      CountStart(change);
    });
  }

  Fates DrainOurWay() {
    rig_.settings.trigger_on_join = false;
    rig_.settings.poll_interval = 5s;
    rig_.settings.move_timeout = 10s;
    rig_.settings.drain_timeout = 24s;
    rig_.Start();
    ours_ = true;
    faults_.SpareTheSwarm();
    faults_.Begin();
    auto fates = Drain([this](const std::string& node) { leavers_.Add(node); });
    for (const auto& what : referee_.Unsettled())
      referee_.Violate("unsettled after a drain: " + what);
    referee_.JudgeAftermath();
    return fates;
  }

  Fates DrainSwarmsWay() {
    rig_.swarm.OnStop(nullptr);
    return Drain([this](const std::string& node) { rig_.swarm.SetAvailability(node, "drain"); });
  }

 private:
  std::string JoinWorker(const char* zone = nullptr) {
    ++joined_;
    return rig_.swarm.Join({.hostname = fmt::format("w{}", joined_),
                            .memory = std::int64_t{zone != nullptr ? 64 : 8} << 30,
                            .labels = {{"zone", zone != nullptr    ? zone
                                                : joined_ % 2 == 1 ? "a"
                                                                   : "b"}}});
  }

  void CountStart(const Change& change) {
    if (change.kind != Change::Kind::kTask || change.action != "update") return;
    const auto& service = rig_.swarm.Service(change.id);
    const auto& task = service.tasks.at(change.task);
    if (task.state == TaskState::kStarting && started_.insert(task.serial).second)
      ++fates_[service.name].started;
  }

  bool TaskIsOnItsWay() const {
    return std::ranges::any_of(rig_.swarm.State().services, [](const auto& service) {
      return std::ranges::any_of(service.second.tasks, [](const auto& entry) {
        const SimTask& task = entry.second;
        return task.Wanted() && !task.node.empty() && !task.Running() &&
               task.revision->restart_delay <= 1min;
      });
    });
  }

  // Idle controllers would take a quarter of the storm's time.
  void RunUntilQuiet(Duration most) {
    for (const auto end = rig_.loop.Now() + most; rig_.loop.Now() < end;) {
      rig_.loop.RunFor(3s);
      // That is longer than the controller leaves between two looks at anything.
      if (rig_.loop.Now() - changed_ < 12s || TaskIsOnItsWay()) continue;
      if (!ours_ || (leavers_.Empty() && std::ranges::all_of(rig_.instances, &Instance::Running) &&
                     referee_.Unsettled().empty()))
        return;
    }
  }

  Fates Drain(const std::function<void(const std::string&)>& ask) {
    for (const auto& [id, service] : rig_.swarm.State().services)
      fates_[service.name].running_before = rig_.swarm.Serving(id);
    for (const auto& [node, delay] : asked_after_)
      rig_.loop.After(delay, scope_.Token(), [ask, id = node] { ask(id); });
    rig_.loop.RunFor(30s);
    faults_.Calm();
    RunUntilQuiet(90s);
    for (const auto& [id, service] : rig_.swarm.State().services) {
      auto& fate = fates_[service.name];
      fate.running = rig_.swarm.Serving(id);
      fate.kept = !!service.current->Task()["ContainerSpec"]["Mounts"];
      fate.restarts = service.current->restarts;
      fate.rests = service.current->restart_delay > 1min;
      for (const auto& [serial, task] : service.tasks) {
        if (task.Wanted() && task.node.empty() && task.revision == service.current) ++fate.waiting;
      }
    }
    // Enough for five replicas of a service that has a cap, a host port or a zone.
    for (int n = 0; n < 3; ++n) JoinWorker("a");
    RunUntilQuiet(1min);
    for (const auto& [id, service] : rig_.swarm.State().services)
      fates_[service.name].running_with_room = rig_.swarm.Serving(id);
    return fates_;
  }

  Random random_;
  Rig rig_;
  Findings& findings_;
  Owners owners_{rig_, random_};
  Referee referee_{rig_, owners_, findings_};
  Faults faults_{rig_, random_, owners_, referee_, findings_};
  Leavers leavers_{rig_, referee_, [](const auto&, const auto&) {}};
  bool ours_ = false;
  Time changed_;
  int joined_ = 0;
  std::vector<std::string> workers_;
  std::map<std::string, Duration> asked_after_;
  std::set<std::int64_t> started_;
  Fates fates_;
  Scope scope_;
};

void Judge(const std::string& name, const Fate& ours, const Fate& swarms, Findings& findings) {
  const auto violate = [&](std::string_view what, int by_us, int by_swarm) {
    findings.violations.push_back(
        fmt::format("worse than Swarm's drain: {} has {} {}, not {}", name, by_us, what, by_swarm));
  };
  if (ours.kept) return;
  ++findings.counts["work: services compared with Swarm's own drain"];
  if (ours.running_with_room < swarms.running_with_room)
    violate("running once there is room", ours.running_with_room, swarms.running_with_room);
  if (ours.running + ours.waiting < swarms.running)
    violate("running", ours.running, swarms.running);
  // When not all tasks fit, which of them do is chance under either drain.
  if (ours.running < swarms.running) findings.Excuse("another task took the last room");
  if (swarms.running < ours.running && swarms.waiting > 0)
    ++findings.counts["work: services that lost the last room under Swarm's drain"];
  if (ours.rests && ours.started > swarms.started) violate("started", ours.started, swarms.started);
  if (ours.running_with_room <= swarms.running_with_room) return;
  if (ours.restarts || ours.running_with_room > ours.running_before)
    return violate("running once there is room", ours.running_with_room, swarms.running_with_room);
  findings.Excuse("we replaced a running task that Swarm's drain would have lost");
}

}  // namespace

void CompareWithSwarmsDrain(std::uint64_t seed, Findings& findings) {
  const auto ours = DrainTrial(seed, findings).DrainOurWay();
  const auto swarms = DrainTrial(seed, findings).DrainSwarmsWay();
  for (const auto& [name, fate] : ours) Judge(name, fate, swarms.at(name), findings);
}

}  // namespace swarmctl::test
