// The real controllers, driven through random histories beside a model of who is owed a pass.

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <array>
#include <cstdlib>

#include "test/support/rig.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;
using planning::RebalanceStrategy;

enum class Happening {
  kJoin,
  kManagerJoins,
  kDeath,
  kRemoval,
  kFailover,
  kRestart,
  kErrors,
  kRequest
};
constexpr int kHappenings = 8;
// What happens, and how many seconds pass after it.
using History = std::vector<std::pair<int, int>>;

class TriggerModel {
 public:
  TriggerModel(RebalanceStrategy strategy, std::uint64_t seed)
      : rig_({.managers = 3, .workers = 2, .seed = seed}), random_(seed) {
    rig_.settings.rebalance_strategy = strategy;
    rig_.settings.boot_quiescence = 10s;
    rig_.swarm.SetConduct([](auto&, auto&) { return Conduct{.start = 200ms}; });
    rig_.Deploy({Spec("web", 3), Spec("api", 2)});
    for (auto& instance : rig_.instances) {
      instance.transport.on_send = [&](auto& request) { return OnSend(instance, request); };
      started_[instance.name] = rig_.loop.Now();
    }
    rig_.Start();
  }

  // Returns what went wrong.
  std::vector<std::string> Play(const History& history) {
    for (const auto& [happening, seconds] : history) {
      Apply(static_cast<Happening>(happening));
      Run(seconds * 1s);
    }
    const auto unpaid = [&] {
      return std::ranges::find_if(workers_, [](auto& entry) { return entry.second.must_pay; });
    };
    const auto end = rig_.loop.Now() + 5min;
    while (unpaid() != workers_.end() && rig_.loop.Now() < end) Run(1s);
    if (unpaid() != workers_.end()) wrong_.push_back("the join was lost: " + unpaid()->first);
    Run(15s);
    return wrong_;
  }

  std::string Transcript() const { return rig_.Transcript(); }

 private:
  // A pass that begins just as a worker turns stable may count for it or not, so there are two
  // flags.
  struct Worker {
    Time joined;
    bool must_pay = true;
    bool may_pay = true;
    Time steady_since;  // No failover, restart or error since.
  };
  using PassKey = std::tuple<std::string, std::int64_t, reconcilers::PassNumber>;

  Mishap OnSend(Instance& instance, const ApiRequest& request) {
    const bool deposed = &instance != leader_ && rig_.loop.Now() - last_led_[instance.name] > 5s;
    if (request.IsWrite() && (deposed || !instance.Leads())) {
      wrong_.push_back(fmt::format("the follower {} wrote {}", instance.name, request.path));
    }
    return rig_.loop.Now() < errors_until_ && random_.Percent(50) ? Mishap::kError : Mishap::kNone;
  }

  void Apply(Happening happening) {
    const auto name = fmt::format("n{}", ++serial_);
    const auto now = rig_.loop.Now();
    switch (happening) {
      case Happening::kJoin:
        workers_[rig_.swarm.Join({.hostname = name})] = {.joined = now, .steady_since = now};
        return;
      case Happening::kManagerJoins:
        rig_.swarm.Join({.hostname = name, .manager = true});
        return;
      case Happening::kDeath:
      case Happening::kRemoval:
        return Depart(happening == Happening::kRemoval);
      case Happening::kFailover:
        last_led_[leader_->name] = now;
        leader_ = &random_.Pick(rig_.instances);
        rig_.Failover(leader_->name);
        return Disturb(8s);
      case Happening::kRestart:
        leader_->Start();
        started_[leader_->name] = now;
        return Disturb(1s);
      case Happening::kErrors:
        errors_until_ = now + 3s;
        return Disturb(15s);
      case Happening::kRequest:
        break;
    }
    const auto answer = leader_->Controller().Rebalance();
    if (const auto* number = std::get_if<reconcilers::PassNumber>(&answer)) {
      requested_.insert({leader_->name, leader_->Life(), *number});
    }
  }

  void Depart(bool removed) {
    if (workers_.empty()) return;
    auto& [id, worker] = random_.Pick(workers_);
    worker.must_pay = false;
    if (rig_.swarm.State().Node(id) == nullptr) return;
    removed ? rig_.swarm.RemoveNode(id) : rig_.swarm.Kill(id, 2s);
  }

  void Disturb(Duration span) {
    for (auto& [id, worker] : workers_) worker.steady_since = rig_.loop.Now() + span;
    calm_from_ = std::max(calm_from_, rig_.loop.Now() + span);
  }

  void Run(Duration span) {
    const auto end = rig_.loop.Now() + span;
    while (rig_.loop.RunUntil([&] { return read_ < rig_.logs.size(); }, end - rig_.loop.Now())) {
      const auto line = rig_.logs[read_++];
      if (line.message == "became leader; seeded known workers") Reseed();
      for (auto& instance : rig_.instances) Observe(instance);
    }
  }

  // A new leader knows only what the Swarm shows.
  void Reseed() {
    const auto young = rig_.settings.boot_quiescence + rig_.settings.stabilization_delay;
    for (auto& [id, worker] : workers_) {
      const auto* node = rig_.swarm.State().Node(id);
      if (node == nullptr) continue;
      bool has_task = false;
      for (const auto& [service_id, service] : rig_.swarm.State().services) {
        for (const auto& [serial, task] : service.tasks) has_task |= task.node == id;
      }
      const auto age = rig_.loop.Now() - worker.joined;
      const bool recorded = !!node->Labels()["swarmctl.pending"];
      worker.must_pay &= recorded || (age < young - 1s && !has_task);
      worker.may_pay |= recorded || age < young + 1s;
    }
  }

  void Observe(Instance& instance) {
    const auto passes = instance.Controller().CurrentStatus().passes;
    for (auto pass = passes.rbegin(); pass != passes.rend(); ++pass) {
      const PassKey key{instance.name, instance.Life(), pass->number};
      const auto began = rig_.loop.Now() - (rig_.loop.WallNow() - pass->started);
      if (begun_.insert(key).second && !requested_.contains(key) && !Triggered(instance, began)) {
        wrong_.push_back(fmt::format("pass {} on {} had no trigger", pass->number, instance.name));
      }
      // A pass counts once it has run its course, even if some of its work failed.
      const bool over =
          pass->exit_reason == "balanced" || pass->exit_reason == "completed" || pass->succeeded;
      if (over && ended_.insert(key).second) Pay(began);
    }
  }

  bool Triggered(const Instance& instance, Time began) {
    return began - started_[instance.name] >= rig_.settings.boot_quiescence &&
           std::ranges::any_of(workers_, [&](const auto& entry) {
             const Worker& worker = entry.second;
             return worker.may_pay && began - worker.joined >= rig_.settings.stabilization_delay;
           });
  }

  void Pay(Time began) {
    const auto stable_by = began - rig_.settings.stabilization_delay;
    for (auto& [id, worker] : workers_) {
      if (worker.joined <= stable_by) worker.must_pay = false;
      if (std::max(worker.steady_since, calm_from_) + 1s <= stable_by) worker.may_pay = false;
    }
  }

  Rig rig_;
  Random random_;
  Instance* leader_ = &rig_.Leader();
  std::map<std::string, Worker> workers_;  // Those that joined, by ID.
  std::map<std::string, Time> started_;
  std::map<std::string, Time> last_led_;
  std::set<PassKey> requested_;
  std::set<PassKey> begun_;
  std::set<PassKey> ended_;
  Time errors_until_;
  Time calm_from_;
  std::size_t read_ = 0;
  int serial_ = 0;
  std::vector<std::string> wrong_;
};

class TriggerProperty : public testing::TestWithParam<RebalanceStrategy> {};

TEST_P(TriggerProperty, NoFollowerWritesNoJoinIsLostAndNoPassLacksATrigger) {
  const auto step = rc::gen::pair(rc::gen::inRange(-2, kHappenings), rc::gen::inRange(0, 9));
  const auto property = [&] {
    auto history = *rc::gen::container<History>(rc::gen::resize(rc::kNominalSize, step));
    // Joins are three times as likely as anything else.
    for (auto& [happening, seconds] : history) happening = std::max(happening, 0);
    TriggerModel model(GetParam(), *rc::gen::noShrink(rc::gen::arbitrary<std::uint32_t>()));
    const auto wrong = model.Play(history);
    if (!wrong.empty()) RC_FAIL(wrong.front() + "\n" + model.Transcript());
  };
  rc::detail::TestParams params;
  params.seed = 1;
  params.maxSuccess = std::getenv("SWARMCTL_FULL") != nullptr ? 2000 : 20;
  params.maxSize = 14;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  std::ostringstream message;
  printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

INSTANTIATE_TEST_SUITE_P(, TriggerProperty,
                         testing::Values(RebalanceStrategy::kMinimal,
                                         RebalanceStrategy::kForceUpdate));

}  // namespace
}  // namespace swarmctl::test
