#include "test/simulation/storm/data_storm.hpp"

#include <fmt/core.h>

#include "test/simulation/storm/volume_referee.hpp"
#include "test/support/sim_runner.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr int kBlows = 7;
constexpr Duration kLongStop = 90s;

class DataStorm {
 public:
  DataStorm(std::uint64_t seed, Findings& findings)
      : random_(seed), rig_({.managers = 3, .workers = 5, .seed = seed}), findings_(findings) {}

  void Run() {
    rig_.settings.trigger_on_join = false;
    rig_.settings.poll_interval = planning::Settings().poll_interval;
    rig_.settings.reap_after = 40s;
    if (random_.Percent(25)) rig_.settings.data.choice = state::LocalData::kKeep;
    if (random_.Percent(20))
      rig_.settings.rebalance_strategy = planning::RebalanceStrategy::kForceUpdate;
    rig_.swarm.SetConduct([](const SimService& service, const SimTask& /*task*/) {
      return Conduct{.stop = service.name.ends_with("slow") ? kLongStop : 2s};
    });
    for (int n = 0; n < 3; ++n) CreateDatabase(n);
    rig_.loop.RunFor(1min);
    rig_.Start();
    rig_.loop.RunFor(10s);

    for (auto& instance : rig_.instances)
      instance.transport.on_send = [this](const ApiRequest& request) { return Trouble(request); };
    for (int n = 0; n < kBlows && findings_.violations.empty(); ++n) {
      if (!rig_.swarm.State().leader.empty()) Strike();
      rig_.loop.RunFor(random_.Span(1s, 50s));
    }
    calm_ = true;
    Settle();
  }

 private:
  void CreateDatabase(int number) {
    const bool slow = random_.Percent(25);
    const auto name = fmt::format("db{}{}", number, slow ? "slow" : "");
    Spec spec(name);
    spec.Append("TaskTemplate/ContainerSpec/Mounts",
                json::object{{"Type", "volume"}, {"Source", name}, {"Target", "/data"}});
    if (slow) spec.StopGrace(kLongStop + 10s);
    if (random_.Percent(25)) spec.StartFirst();
    if (random_.Percent(20)) spec.Set("TaskTemplate/RestartPolicy/MaxAttempts", 1);
    if (random_.Percent(50)) spec.Label("swarmctl.local-data", "keep");
    files_[name] = spec;
    rig_.swarm.Create(spec);
  }

  bool IsKeptAlways(const std::string& name) const {
    return rig_.settings.data.choice || JsonView(files_.at(name))["Labels"]["swarmctl.local-data"];
  }

  Mishap Trouble(const ApiRequest& request) {
    if (calm_ || !random_.Percent(faulty_ ? (request.IsWrite() ? 15 : 2) : 0)) return Mishap::kNone;
    ++findings_.counts["fault: failed requests"];
    const std::array mishaps{Mishap::kError, Mishap::kLoseReply, Mishap::kConflict};
    return request.IsWrite() ? random_.Pick(mishaps) : Mishap::kError;
  }

  void Later(Duration least, Duration most, std::function<void()> then) {
    ++pending_;
    rig_.loop.After(random_.Span(least, most), scope_.Token(), [=, this] {
      --pending_;
      rig_.swarm.State().leader.empty() ? Later(1s, 2s, then) : then();
    });
  }

  void Strike() {
    const auto name = random_.Pick(files_).first;
    const auto node = volumes_.HomeOf(name);
    const auto image = fmt::format("app:{}", ++release_);
    const auto count = [&](const char* work) { ++findings_.counts[std::string("work: ") + work]; };
    const bool exists = rig_.swarm.State().Service(name) != nullptr;
    const auto choice = random_.Between(0, 11);
    if (choice < 5 && (rig_.swarm.State().Node(node) == nullptr || !away_.insert(node).second))
      return;
    if (choice < 2) {
      count("drains");
      Drain(node, choice == 0);
    } else if (choice < 5) {
      count(choice == 2 ? "nodes cut off" : "node deaths");
      choice == 2 ? rig_.swarm.Cut(node) : rig_.swarm.Kill(node);
      Later(20s, 150s, [=, this] { Return(node); });
    } else if (choice == 5 && exists) {
      count("whole-spec deploys");
      FieldAt(files_.at(name), kImagePath) = image;
      rig_.swarm.EditService(name, [&](json::object& spec) { spec = files_.at(name); });
    } else if (choice == 6 && exists) {
      count("updates");
      rig_.swarm.EditService(name, [&](json::object& spec) { FieldAt(spec, kImagePath) = image; });
    } else if (choice == 7 && exists && rig_.swarm.Service(name).previous) {
      count("rollbacks");
      rig_.swarm.Rollback(name);
    } else if (choice == 8 && exists) {
      count("removals");
      rig_.swarm.RemoveService(name);
      Later(30s, 200s, [=, this] { rig_.swarm.Create(files_.at(name)); });
    } else if (choice == 9) {
      count("failovers");
      rig_.Failover(random_.Pick(rig_.instances).name);
    } else if (choice == 10 && rig_.Leader().Leads()) {
      count("passes");
      rig_.Leader().Controller().Rebalance();
    } else if (choice == 11) {
      faulty_ = !faulty_;
    }
  }

  void Drain(const std::string& node, bool by_itself) {
    if (rig_.Leader().Running()) {
      drains_.push_back(rig_.Leader().Drain(by_itself ? reconcilers::Target(rig_.CallerAt(node))
                                                      : reconcilers::Named{node}));
    }
    Later(5s, 150s, [=, this] { Return(node); });
  }

  void Return(const std::string& node) {
    away_.erase(node);
    if (rig_.swarm.State().Node(node) == nullptr) return;
    if (!rig_.swarm.Node(node).alive) rig_.swarm.Revive(node);
    rig_.swarm.SetAvailability(node, "active");
  }

  // What is wrong with a service once all is calm: it is not at home although it is kept, or it has
  // been away and nobody was told.
  std::string Unsettled() const {
    const auto history = rig_.StoredHistory();
    for (const auto& [name, file] : files_) {
      const auto& service = rig_.swarm.Service(name);
      const auto home = volumes_.HomeOf(name);
      const auto at_home = [&](const auto& task) {
        return task.second.Running() && task.second.node == home;
      };
      if (IsKeptAlways(name) && std::ranges::none_of(service.tasks, at_home))
        return fmt::format("{} does not run on {}", name, home);
      const auto told = [&, &about = name](const state::HistoryEntry& entry) {
        return entry.type == "data" && entry.warning &&
               JsonView(entry.details)["service"].Text() == about;
      };
      if (!volumes_.StrayCopiesOf(name).empty() && std::ranges::none_of(history, told))
        return fmt::format("nobody was told that {} ran away from {}", name, home);
    }
    const auto left = rig_.Leftovers();
    return left.empty() ? "" : left.front();
  }

  void Settle() {
    while (pending_ > 0) rig_.loop.RunFor(5s);
    std::string wrong;
    for (int looks = 0; looks < 30 && findings_.violations.empty(); ++looks) {
      rig_.loop.RunFor(20s);
      wrong = Unsettled();
      if (wrong.empty()) return;
    }
    if (!wrong.empty()) findings_.violations.push_back("unsettled: " + wrong);
  }

  Random random_;
  Rig rig_;
  Findings& findings_;
  VolumeReferee volumes_{rig_, findings_};
  std::map<std::string, json::object> files_;  // What each owner would deploy.
  std::set<std::string> away_;
  std::vector<PendingDrain> drains_;
  int release_ = 1;
  int pending_ = 0;
  bool faulty_ = random_.Percent(30);
  bool calm_ = false;
  Scope scope_;
};

}  // namespace

Findings RunDataStorm(std::uint64_t seed) {
  Findings findings;
  DataStorm(seed, findings).Run();
  return findings;
}

}  // namespace swarmctl::test
