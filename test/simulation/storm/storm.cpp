#include "test/simulation/storm/storm.hpp"

#include <fmt/core.h>

#include "test/simulation/storm/faults.hpp"
#include "test/simulation/storm/last_passes.hpp"
#include "test/simulation/storm/leavers.hpp"
#include "test/simulation/storm/twin_drains.hpp"
#include "test/simulation/storm/volume_referee.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr Duration kStormLength = 30s;
constexpr Duration kLongestCalm = 6min;

class Storm {
 public:
  Storm(std::uint64_t seed, Findings& findings, bool operators_drain = false)
      : random_(seed),
        rig_({.managers = 3, .workers = 0, .seed = seed}),
        findings_(findings),
        operators_drain_(operators_drain) {}

  void Run() {
    ChooseSettings();
    for (int n = random_.Between(2, 3); n > 0; --n) JoinWorker();
    rig_.loop.RunFor(1min);
    for (int n = random_.Between(3, 5); n > 0; --n) owners_.CreateService();
    rig_.loop.RunFor(1min);
    for (const auto& [id, service] : rig_.swarm.State().services) {
      if (random_.Percent(50)) owners_.Tweak(id);
    }
    rig_.loop.RunFor(30s);
    rig_.Start();

    faults_.Begin();
    for (int n = random_.Between(2, 5); n > 0; --n) {
      rig_.loop.After(random_.Span(0s, kStormLength * 2 / 3), scope_.Token(), [this] { Work(); });
    }
    rig_.loop.RunFor(kStormLength);
    faults_.Calm();
    Settle();
    if (findings_.violations.empty()) RunLastPasses(rig_, referee_, findings_);
    Settle();
    for (const auto& [id, service] : rig_.swarm.State().services) owners_.Rollback(id);
    Settle();
  }

 private:
  void ChooseSettings() {
    auto& settings = rig_.settings;
    settings.boot_quiescence = 2s;
    settings.stabilization_delay = 2s;
    settings.poll_interval = 5s;
    settings.move_timeout = 10s;
    // An operator's timeout is often too short, so that the node is put back at any step.
    settings.drain_timeout = operators_drain_ ? random_.Span(2s, 24s) : 24s;
    settings.trigger_on_return = random_.Percent(50);
    settings.allow_interruption = random_.Percent(30);
    settings.max_in_flight = random_.Between(1, 4);
    // Then a read of a few services takes several batches, as one of hundreds does in production.
    if (random_.Percent(30)) settings.services_per_read = 2;
    if (random_.Percent(15))
      settings.rebalance_strategy = planning::RebalanceStrategy::kForceUpdate;
    if (random_.Percent(15)) settings.drain_strategy = planning::DrainStrategy::kSwarm;
  }

  void JoinWorker() {
    ++workers_;
    rig_.swarm.Join({.hostname = fmt::format("w{}", workers_),
                     .labels = {{"zone", workers_ % 2 == 1 ? "a" : "b"}}});
  }

  void Work() {
    if (rig_.swarm.State().leader.empty()) return;
    auto& leader = rig_.Leader();
    const auto choice = random_.Between(0, 9);
    if (choice < 4) return JoinWorker();
    if (choice < 8) return BeginLeaving();
    if (!leader.Running()) return;
    choice == 8 ? leader.Controller().Rebalance() : leader.Controller().CancelRebalance();
  }

  void BeginLeaving() {
    std::vector<std::string> staying;
    for (const auto& [id, node] : rig_.swarm.State().nodes) {
      if (!node.machine.manager && !leaving_.contains(id)) staying.push_back(id);
    }
    if (staying.size() < 2) return;
    const auto id = random_.Pick(staying);
    leaving_.insert(id);
    leavers_.Add(id, operators_drain_);
  }

  // The machine goes for good, or stays drained, or reboots and asks to come back.
  void Leave(const std::string& node, const reconcilers::Caller& caller) {
    const auto choice = random_.Between(0, 3);
    if (choice < 2) rig_.swarm.Kill(node, 5s);
    if (choice == 0 && !rig_.swarm.State().leader.empty()) rig_.swarm.RemoveNode(node);
    for (auto& instance : rig_.instances) {
      if (choice == 2 && instance.Leads()) returns_.push_back(instance.Undrain(caller));
    }
  }

  void Settle() {
    const auto end = rig_.loop.Now() + kLongestCalm;
    std::vector<std::string> unsettled;
    // It must stay so for longer than a relist takes to bring up more work.
    for (int calm_looks = 0; calm_looks < 2 && findings_.violations.empty();) {
      rig_.loop.RunFor(6s);
      const bool whole = !rig_.swarm.State().leader.empty() && leavers_.Empty() &&
                         std::ranges::all_of(rig_.instances, &Instance::Running);
      if (whole) owners_.Repair();
      unsettled = whole ? referee_.Unsettled() : std::vector<std::string>{"a drain is refused"};
      calm_looks = unsettled.empty() ? calm_looks + 1 : 0;
      if (rig_.loop.Now() < end) continue;
      for (const auto& what : unsettled) referee_.Violate("unsettled: " + what);
    }
    referee_.JudgeAftermath();
  }

  Random random_;
  Rig rig_;
  Findings& findings_;
  bool operators_drain_;
  Owners owners_{rig_, random_};
  Referee referee_{rig_, owners_, findings_};
  VolumeReferee volumes_{rig_, findings_};
  Faults faults_{rig_, random_, owners_, referee_, findings_};
  int workers_ = 0;
  std::set<std::string> leaving_;
  Leavers leavers_{rig_, referee_, std::bind_front(&Storm::Leave, this)};
  std::vector<PendingUndrain> returns_;
  Scope scope_;
};

}  // namespace

Findings RunStorm(std::uint64_t seed) {
  Findings findings;
  Storm(seed, findings).Run();
  if (findings.violations.empty()) CompareWithSwarmsDrain(seed, findings);
  return findings;
}

Findings RunOperatorsStorm(std::uint64_t seed) {
  Findings findings;
  Storm(seed, findings, true).Run();
  return findings;
}

std::vector<std::string> FaultCounts() {
  auto names = Faults::Names();
  for (auto& name : names) name.insert(0, "fault: ");
  return names;
}

}  // namespace swarmctl::test
