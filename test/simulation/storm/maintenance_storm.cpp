#include "test/simulation/storm/maintenance_storm.hpp"

#include <fmt/core.h>
#include <map>

#include "test/simulation/storm/faults.hpp"
#include "test/simulation/storm/node_referee.hpp"
#include "test/simulation/storm/volume_referee.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr Duration kMaintenanceLength = 4min;
constexpr Duration kLongestMaintenanceCalm = 30min;

class MaintenanceStorm {
 public:
  MaintenanceStorm(std::uint64_t seed, Findings& findings)
      : random_(seed), rig_({.managers = 3, .workers = 0, .seed = seed}), findings_(findings) {}

  void Run() {
    auto& settings = rig_.settings;
    settings.trigger_on_return = random_.Percent(50);
    settings.turns = planning::Turns::kAll;
    settings.turn_timeout = 1min;
    settings.reap_after = 40s;
    // Then the referee never excuses a round's drain as having run out of time.
    settings.drain_timeout = 10min;
    for (int n = random_.Between(3, 5); n > 0; --n)
      rig_.swarm.Join(
          {.hostname = fmt::format("w{}", n), .labels = {{"zone", n % 2 == 1 ? "a" : "b"}}});
    rig_.loop.RunFor(1min);
    for (int n = random_.Between(2, 4); n > 0; --n) owners_.CreateService();
    rig_.loop.RunFor(1min);
    rig_.Start();

    faults_.Begin();
    for (const auto end = rig_.loop.Now() + kMaintenanceLength; rig_.loop.Now() < end;) {
      if (!rig_.swarm.State().leader.empty()) Work();
      rig_.loop.RunFor(random_.Span(2s, 40s));
    }
    faults_.Calm();
    Settle();
    referee_.JudgeAftermath();
  }

 private:
  std::string AnyNode(bool may_be_manager) {
    std::vector<std::string> ids;
    for (const auto& [id, node] : rig_.swarm.State().nodes) {
      if (!gone_.contains(id) && (may_be_manager || !node.machine.manager)) ids.push_back(id);
    }
    return random_.Pick(ids);
  }

  void Work() {
    const auto round = ReadRound(rig_);
    const bool open = round && round->Open();
    const auto choice = random_.Between(0, 11);
    if (choice < 4 && (!open || (!round->turn && !round->cancelled))) return StartRunner();
    if (choice < 7) return AskForTurn(AnyNode(true));
    if (choice == 7 && open) return CancelRound(rig_);
    if (choice == 8) return runner_.reset();
    if (gone_.size() < 2 && choice > 8) RemoveWorker(AnyNode(false), choice == 9);
  }

  void StartRunner() {
    planning::NodeSelection selection;
    if (random_.Percent(50))
      selection.role = random_.Percent(70) ? state::Role::kManager : state::Role::kWorker;
    if (!OrderNodes(ReadStore(rig_.swarm), selection)) return;
    const auto command = [this](const std::string& node) {
      Restart(node, 15s);
      const std::array codes{0, 0, 0, 255, 255};
      return SimRunner::Exit{random_.Span(100ms, 5s), random_.Pick(codes)};
    };
    runner_.emplace(
        rig_, command, selection,
        state::Round{.parallel = random_.Between(1, 2), .settle = 35s, .timeout = 1min});
    runner_->process.transport.on_send = [this](const ApiRequest& request) {
      return faults_.MishapFor(request);
    };
  }

  void Restart(const std::string& node, Duration latest) {
    nodes_.JudgeRestart(node);
    if (random_.Percent(90) && !gone_.contains(node))
      machines_.Reboot(node, random_.Span(0s, latest),
                       random_.Span(2s, random_.Percent(85) ? 30s : 90s));
  }

  void AskForTurn(const std::string& node) {
    // A node has one timer, so it never asks twice at once.
    std::erase_if(takers_, [](const auto& taker) { return taker.second.Over(); });
    takers_.try_emplace(node, rig_, node, [=, this] {
      ++findings_.counts["work: turns"];
      Restart(node, 30s);
    });
  }

  // It is retired and then switched off, or it simply dies. Some machines join again.
  void RemoveWorker(const std::string& node, bool retire) {
    if (machines_.Rebooting(node) || !rig_.swarm.Node(node).alive) return;
    gone_.insert(node);
    if (retire) {
      const bool force = random_.Percent(30);
      if (force) volumes_.NoteMoveAllowed(node);
      PutRequest(rig_, node,
                 {.command = state::Request::Command::kRetire, .nodes = {node}, .force = force});
    }
    rig_.loop.After(random_.Span(0s, retire ? 40s : 1s), scope_.Token(), [=, this] {
      if (rig_.swarm.State().Node(node) == nullptr || rig_.swarm.State().leader.empty()) return;
      rig_.swarm.Kill(node);
      if (random_.Percent(30)) rig_.swarm.Join(rig_.swarm.Node(node).machine);
    });
  }

  // The operator resumes what is open, and cancels it if it stops again.
  void Settle() {
    std::vector<std::string> unsettled;
    bool resumed = false;
    for (const auto end = rig_.loop.Now() + kLongestMaintenanceCalm;
         findings_.violations.empty();) {
      rig_.loop.RunFor(10s);
      unsettled = {"a round is open, or a machine is away"};
      if (!rig_.swarm.State().leader.empty()) {
        owners_.Repair();
        const auto round = ReadRound(rig_);
        const bool open = round && round->Open();
        if (open && (round->turn ? !round->stopped.empty() : !runner_ || runner_->Left())) {
          if (round->turn || round->cancelled || std::exchange(resumed, true)) {
            CancelRound(rig_);
          } else {
            StartRunner();
          }
        }
        if (!rig_.Leader().Running() &&
            rig_.swarm.Node(rig_.Leader().name).Availability() == "pause" &&
            (!runner_ || runner_->Left()))
          rig_.swarm.SetAvailability(rig_.Leader().name, "active");  // As the hook and --cancel do.
        if (!open && !machines_.AnyRebooting() &&
            std::ranges::all_of(rig_.instances, &Instance::Running))
          unsettled = Unsettled();
      }
      if (unsettled.empty()) return;
      if (rig_.loop.Now() >= end) referee_.Violate("unsettled: " + unsettled.front());
    }
  }

  std::vector<std::string> Unsettled() const {
    auto found = referee_.Unsettled();
    for (const auto& [id, node] : rig_.swarm.State().nodes) {
      if (node.Availability() != "active" && !node.Labels()["swarmctl.retired"])
        found.push_back(id + " was left out");
    }
    return found;
  }

  Random random_;
  Rig rig_;
  Findings& findings_;
  Owners owners_{rig_, random_};
  Referee referee_{rig_, owners_, findings_};
  VolumeReferee volumes_{rig_, findings_};
  Faults faults_{rig_, random_, owners_, referee_, findings_};
  Machines machines_{rig_};
  NodeReferee nodes_{rig_, machines_, referee_, findings_};
  std::optional<SimRunner> runner_;
  std::map<std::string, TurnTaker> takers_;
  std::set<std::string> gone_;
  Scope scope_;
};

}  // namespace

Findings RunMaintenanceStorm(std::uint64_t seed) {
  Findings findings;
  MaintenanceStorm(seed, findings).Run();
  return findings;
}

}  // namespace swarmctl::test
