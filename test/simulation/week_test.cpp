// A week of noisy load that follows the day, with deploys, failovers and a change to summer time.
#include <fmt/core.h>
#include <cmath>
#include <numbers>

#include "planning/balance/load_model.hpp"
#include "test/simulation/balancing.hpp"
#include "test/simulation/seeds.hpp"

namespace swarmctl::test {
namespace {

constexpr int kWeeksBudget = 2;
// Beyond the delay: the smoothing, the wait for a relist, and the pass.
constexpr Duration kTimeToMend = 3min;

class Week : public Balancing {
 protected:
  Week() {
    // The short form is the night on which the clocks change.
    SetClock(whole_ ? "2027-03-24T00:00:00Z" : "2027-03-27T23:20:00Z");
    end = loop.Now() + (whole_ ? 7 * 24h : 3h);
    swarm.Join({.hostname = "w4"});
    loop.RunFor(10s);
    for (int n = 0; n < 6; ++n) Deploy({Spec(fmt::format("app{}", n), 2)});
    use = [this](const SimService& service, const SimTask& task) {
      const double spike = task.serial == spiking_ && loop.Now() < spike_ends_ ? 1500 : 0;
      return state::Use{(Usual(service) * random.Between(75, 125) / 100 + spike) * kMiB, 0.3};
    };
    StartAgents();
  }

  // In MiB, without the noise.
  double Usual(const SimService& service) const {
    const double day = std::sin(2 * std::numbers::pi * Seconds(loop.Now() - Time()) / 86400);
    return service.name.starts_with("app") ? 700 * (1 + 0.4 * day) : 1100;
  }

  // Above the threshold by more than the noise could hide.
  bool Uneven() const {
    std::vector<double> percents(4);
    for (const auto& [id, service] : swarm.State().services) {
      for (const auto& [node, tasks] : swarm.Placement(id))
        percents.at(node.back() - '1') += tasks * Usual(service) * 100 / 8192;
    }
    return planning::Variance(percents) > 2 * settings.variance_threshold;
  }

  // Only the leader's controller runs, since followers would only slow this long run down.
  void BeginAlone() {
    Begin();
    for (auto& instance : instances) {
      if (&instance != &Leader()) instance.Crash();
    }
  }

  // True about once in `span`, or several times as often in the short form.
  bool Sometimes(std::chrono::minutes span) {
    return random.Between<std::int64_t>(1, span.count() / (whole_ ? 1 : 6)) == 1;
  }

  void LiveAMinute() {
    const auto app = fmt::format("app{}", random.Between(0, 5));
    if (Sometimes(6h)) {
      ++counts["deploys"];
      swarm.EditService(app, [&](json::object& spec) {
        FieldAt(spec, kImagePath) = fmt::format("app:{}", counts["deploys"]);
      });
    }
    if (loop.Now() > spike_ends_ + 5min && Sometimes(2h)) {
      ++counts["spikes"];
      spiking_ = swarm.Service(app).tasks.rbegin()->first;
      spike_ends_ = loop.Now() + random.Span(1min, 6min);
    }
    if (Sometimes(5h)) {
      ++counts["failovers"];
      Leader().Crash();
      Failover(Leader().name == "m1" ? "m2" : "m1");
      Leader().Start();
    }
    loop.RunFor(1min);
  }

  void TearDown() override {
    for (const auto& [name, count] : counts) fmt::print("{:6} {}\n", count, name);
    for (const auto* name : {"deploys", "spikes", "failovers"}) EXPECT_GT(counts[name], 0) << name;
    Balancing::TearDown();
  }

  Random random{static_cast<std::uint64_t>(ChosenSeeds(1, 1).first)};
  Time end;
  Counts counts;

 private:
  bool whole_ = std::getenv("SWARMCTL_FULL") != nullptr;
  std::int64_t spiking_ = 0;
  Time spike_ends_;
};

TEST_F(Week, AClusterThatIsOnlyNoisyGetsNoMove) {
  BeginAlone();
  while (loop.Now() < end) {
    LiveAMinute();
    for (const auto& note : Notes())
      counts["minutes uneven"] += note.find("has had too much") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(counts["minutes uneven"], 0);
  EXPECT_THAT(move_starts, testing::IsEmpty());
}

// From 01:00 to 04:00 and from 12:00 to 20:00 in Berlin, worked out without the library.
bool InWindow(WallTime time) {
  const auto local = time + (time < ParseTimestamp("2027-03-28T01:00:00Z") ? 1h : 2h);
  const auto of_day = local.time_since_epoch() % 24h;
  return (of_day >= 1h && of_day < 4h) || (of_day >= 12h && of_day < 20h);
}

TEST_F(Week, LastingImbalancesAreMendedInTimeAndWithinTheRules) {
  settings.window =
      state::Window::Parse("01:00-04:00 Europe/Berlin; 12:00-20:00 Europe/Berlin").value();
  settings.max_moves_per_hour = kWeeksBudget;
  BeginAlone();
  std::vector<std::pair<WallTime, WallTime>> pauses;
  const auto paused = [&](WallTime time) {
    return std::ranges::any_of(pauses,
                               [&](auto& one) { return time > one.first && time < one.second; });
  };
  const auto spent = [&](WallTime time, Duration span) {
    return std::ranges::count_if(
        move_starts, [&](WallTime start) { return start <= time && start > time - span; });
  };
  std::string lump;
  WallTime may_mend_from;
  while (loop.Now() < end) {
    if (lump.empty() || (!Uneven() && Sometimes(1h))) {
      if (!lump.empty()) swarm.RemoveService(lump);
      lump = fmt::format("lump{}", ++counts["imbalances"]);
      DeployOn(fmt::format("w{}", random.Between(1, 4)), {Spec(lump, 3)});
      may_mend_from = loop.WallNow() + settings.imbalance_delay;
    }
    if (Leader().Leads() && !paused(loop.WallNow()) && Sometimes(8h)) {
      ++counts["pauses"];
      const auto answer = Pause(random.Span(10min, 40min));
      pauses.emplace_back(loop.WallNow(), ParseTimestamp(JsonView(answer)["until"].Text()).value());
    }
    LiveAMinute();
    const auto now = loop.WallNow();
    if (!InWindow(now) || paused(now) || spent(now, 61min) >= kWeeksBudget)
      may_mend_from = std::max(may_mend_from, now + 1min);
    if (!Uneven()) may_mend_from = now + settings.imbalance_delay;
    ASSERT_FALSE(now > may_mend_from + kTimeToMend) << FormatTimestamp(now);
  }

  counts["moves"] = static_cast<int>(move_starts.size());
  EXPECT_GE(counts["moves"], 3);
  for (const auto start : move_starts) {
    EXPECT_TRUE(InWindow(start) && !paused(start)) << FormatTimestamp(start);
    EXPECT_LE(spent(start, 1h), kWeeksBudget) << FormatTimestamp(start);
  }
  std::set<std::pair<std::string, std::string>> left;
  for (const auto& line : Logs("move complete")) {
    const JsonView move(line.fields);
    EXPECT_FALSE(left.contains({move["service"].String(), move["to"].String()}));
    left.emplace(move["service"].String(), move["from"].String());
  }
  EXPECT_FALSE(left.empty());
}

}  // namespace
}  // namespace swarmctl::test
