#include "test/stack_storm/stack_storm.hpp"

#include <fmt/core.h>
#include <array>
#include <list>

#include "test/stack_storm/stack_faults.hpp"
#include "test/stack_storm/stack_referee.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr int kAims = 3;
constexpr int kMostDisturbedRuns = 2;
// For Swarm to end what it has begun, such as a rollback of its own.
constexpr Duration kBetweenAims = 2min;

class StackStorm {
 public:
  StackStorm(std::uint64_t seed, Findings& findings)
      : random_(seed), rig_({.managers = 3, .workers = 1, .seed = seed}), findings_(findings) {}

  void Run() {
    rig_.swarm.SetConduct(ConductOfImage);
    rig_.settings.poll_interval = planning::Settings().poll_interval;
    const bool controller = random_.Percent(40);
    if (controller) rig_.Start();
    Count(controller ? "stacks with a controller" : "stacks with no controller");
    Deploy(FirstRelease());
    for (int n = 0; n < kAims && findings_.violations.empty(); ++n) {
      const bool can_go_back = !last_was_undone_ && good_.size() > (broken_stands_ ? 0U : 1U);
      can_go_back&& random_.Percent(45) ? RollBack() : Deploy(NextRelease(random_.Percent(45)));
    }
    if (findings_.violations.empty()) LeaveInOrder();
  }

 private:
  Release FirstRelease() {
    Release release{{"db", {random_.Percent(8) ? "slow:1" : "app:1"}},
                    {"web", {"app:1", random_.Between(1, 2), "page 1"}}};
    // Few have a secret, since each comparison of one is slow on purpose.
    if (random_.Percent(5)) release["web"].password = "password 1";
    if (random_.Percent(10)) release["agent"] = {"app:1", 0};
    return release;
  }

  Release NextRelease(bool broken) {
    auto release = good_.back();
    ++number_;
    for (auto& [name, runs] : release) {
      if (name == "web" || random_.Percent(65)) {
        runs.image = fmt::format("{}:{}", runs.image.substr(0, runs.image.find(':')), number_);
      }
    }
    auto& web = release["web"];
    if (random_.Percent(50)) web.page = fmt::format("page {}", number_);
    if (random_.Percent(25)) web.replicas = random_.Between(1, 3);
    // A secret that has been pruned is gone for good, and no rollback can bring it back.
    if (!web.password.empty() && !prunes_) web.password = fmt::format("password {}", number_);
    if (random_.Percent(35) && (!prunes_ || release.erase("extra") == 0))
      release["extra"] = {"app:1"};
    const std::array ways{"crashes", "unhealthy", "missing"};
    if (broken)
      release[random_.Percent(50) ? "db" : "web"].image =
          fmt::format("{}:{}", random_.Pick(ways), number_);
    return release;
  }

  void Deploy(const Release& release) {
    auto apply = ApplyOf(release, style_);
    auto& options = apply.options;
    options.prune = prunes_;
    options.atomic = random_.Percent(50);
    options.detach = !options.atomic && !IsBroken(release) && random_.Percent(15);
    const auto& last = Pursue(apply, release, prunes_);
    last_was_undone_ = last.undone;
    if (!last.undone) broken_stands_ = IsBroken(release);
    if (!IsBroken(release)) good_.push_back(ReleaseInSpecs(rig_.swarm.State()));
    const auto* failed = last.undone ? "broken releases undone" : "broken releases left";
    Count(IsBroken(release) ? failed : "good releases");
  }

  void RollBack() {
    if (!std::exchange(broken_stands_, false)) good_.pop_back();
    Pursue({.verb = Invocation::kRollback}, good_.back(), true);
    Count("rollbacks");
  }

  // As a pipeline would on its next run.
  void LeaveInOrder() {
    referee_.Aim(good_.back(), false);
    referee_.Judge(runs_.emplace_back(rig_, ApplyOf(good_.back(), style_)).Wait(), true);
    referee_.JudgeLeftovers();
  }

  // Runs the command again until it has had its say, and gives the last run.
  const StackRun& Pursue(Invocation invocation, const Release& release, bool whole) {
    referee_.Aim(release, whole);
    for (int disturbed = random_.Between(1, kMostDisturbedRuns);; --disturbed) {
      invocation.manager = random_.Pick(rig_.instances).name;
      auto& run = runs_.emplace_back(rig_, invocation, random_.Between(1, 1'000'000));
      if (disturbed > 0) {
        StackFaults faults(rig_, run, random_, findings_);
        run.Wait();
        faults.Calm();
      }
      run.Wait();
      Count(run.Killed() ? "runs killed" : "runs that ended");
      if (!run.Killed() && !run.Succeeded() && !IsBroken(release))
        Count("good runs that a fault failed");
      if (referee_.Judge(run, disturbed == 0) || !findings_.violations.empty()) break;
      rig_.loop.RunFor(random_.Percent(50) ? 0s : random_.Span(1s, 3min));
    }
    rig_.loop.RunFor(kBetweenAims);
    return runs_.back();
  }

  void Count(const std::string& work) { ++findings_.counts["work: " + work]; }

  Random random_;
  Rig rig_;
  Findings& findings_;
  StackReferee referee_{rig_, findings_};
  StackStyle style_{.start_first = random_.Percent(25),
                    .rolls_back = random_.Percent(25),
                    .keeps = random_.Percent(15),
                    .web_waits = random_.Percent(35)};
  bool prunes_ = random_.Percent(50);
  int number_ = 1;
  std::vector<Release> good_;  // Those that rollbacks would go back through, the present one last.
  bool broken_stands_ = false;
  bool last_was_undone_ = false;
  std::list<StackRun> runs_;  // Each is kept, since its last request may outlive it.
};

}  // namespace

Findings RunStackStorm(std::uint64_t seed) {
  Findings findings;
  StackStorm(seed, findings).Run();
  return findings;
}

}  // namespace swarmctl::test
