// When a replacement may be believed.
#include "test/simulation/scenario.hpp"

namespace swarmctl::test {
namespace {

using reconcilers::DrainStatus;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Soak : public Scenario {
 protected:
  // From the first replacement's running until the first old task is told to stop.
  Duration Overlap() {
    EXPECT_TRUE(loop.RunUntil([&] { return started > 0; }, 5min));
    const auto began = loop.Now();
    EXPECT_TRUE(loop.RunUntil([&] { return !lowest.empty(); }, 5min));
    return loop.Now() - began;
  }
};

struct SoakCase {
  const char* name;
  Spec spec;
  Duration soak;
};

class SoakTimes : public Soak, public testing::WithParamInterface<SoakCase> {};

TEST_P(SoakTimes, AreKeptAndDoNotCountAgainstTheMoveTimeout) {
  DeployOn("w1", {GetParam().spec});
  Begin();
  Leader().Controller().Rebalance();
  const auto overlap = Overlap();
  EXPECT_GE(overlap, GetParam().soak);
  EXPECT_LT(overlap, GetParam().soak + 1s);
  EXPECT_EQ(AwaitPass().moved, 1);
}

Spec Monitored(Duration monitor) {
  return Spec("web", 2).Set("UpdateConfig/Monitor", monitor.count());
}
Spec BehindTraefik() { return Spec("web", 2).Label("traefik.enable", "true"); }

INSTANTIATE_TEST_SUITE_P(
    , SoakTimes,
    testing::Values(SoakCase{"Checked", Spec("web", 2), 0s},
                    SoakCase{"Unchecked", Spec("web", 2).NoHealthCheck(), 10s},
                    SoakCase{"Monitored", Monitored(60s).NoHealthCheck(), 60s},
                    SoakCase{"Labelled", Monitored(60s).Label("swarmctl.soak", "2s"), 2s},
                    SoakCase{"Traefik", BehindTraefik(), 18s},
                    SoakCase{"TraefikByVip", BehindTraefik().Label("traefik.swarm.lbswarm", "true"),
                             0s}),
    [](const auto& one) { return one.param.name; });

TEST_F(Soak, AReplacementThatCrashesLeavesTheOldTaskServing) {
  DeployOn("w1", {Monitored(20s).NoHealthCheck()});
  Begin();
  Behave("web", {.fate = Conduct::Fate::kCrashes, .start = 100ms});
  const auto pass = RunPass();
  EXPECT_EQ(pass.moved, 0);
  EXPECT_FALSE(pass.succeeded);
  EXPECT_EQ(swarm.Placement("web"), (Counts{{"w1", 2}}));
  EXPECT_THAT(Interrupted(), IsEmpty());
}

TEST_F(Soak, ADrainShortensItAndSaysSo) {
  DeployOn("w1", {Monitored(5min)});
  Begin();
  const auto report = DrainItself("w1");
  EXPECT_EQ(report.status, DrainStatus::kDrained);
  EXPECT_THAT(report.warnings, ElementsAre(HasSubstr("soak shortened from 5m")));
  EXPECT_THAT(Harms(), ElementsAre("soak_shortened"));
  EXPECT_THAT(Interrupted(), IsEmpty());
}

class CrashLoops : public Soak, public testing::WithParamInterface<int> {};

TEST_P(CrashLoops, AreNeverDrainedWhereverInTheLoopTheDeadlineFalls) {
  settings.drain_timeout = std::chrono::seconds(GetParam());
  DeployOn("w1", {Spec("web", 2).NoHealthCheck()});
  Begin();
  Behave("web", {.fate = Conduct::Fate::kCrashes, .start = 100ms, .life = 9s});
  const auto report = DrainItself("w1");
  EXPECT_NE(report.status, DrainStatus::kDrained);
  EXPECT_THAT(report.remaining, SizeIs(1));
  loop.RunFor(2min);
  const auto history = StoredHistory();
  EXPECT_THAT(history, Each(Field(&state::HistoryEntry::type, testing::Ne("move"))));
  EXPECT_THAT(history, testing::Contains(Field(&state::HistoryEntry::type, "failure")));
}

INSTANTIATE_TEST_SUITE_P(, CrashLoops, testing::Range(36, 52, 2));

TEST_F(Soak, LostRequestsAreInThePlanAndInThePassesAnswer) {
  DeployOn("w1", {BehindTraefik()});
  Begin();
  for (const auto& plan : {Plan(), Plan({"w1"})}) {
    EXPECT_THAT(plan.moves, Each(Field(&reconcilers::Preview::Move::interrupts, true)));
    EXPECT_NE(plan.safe, true);
  }
  EXPECT_THAT(Plan().notes, ElementsAre(HasSubstr("traefik.swarm.lbswarm=true")));
  EXPECT_THAT(RunPass().warnings, ElementsAre(HasSubstr("web loses requests")));
  EXPECT_THAT(Harms(), ElementsAre("requests_lost"));
}

Spec Retried() {
  return BehindTraefik()
      .Label("traefik.http.routers.web.middlewares", "again")
      .Label("traefik.http.middlewares.again.retry.attempts", "4");
}

TEST_F(Soak, ARetryAloneStillLosesRequests) {
  DeployOn("w1", {Retried()});
  Begin();
  EXPECT_EQ(Plan({"w1"}).safe, false);
  EXPECT_THAT(RunPass().warnings, ElementsAre(HasSubstr("loadbalancer.healthcheck")));
}

TEST_F(Soak, ARetryWithTraefiksHealthCheckIsSafeButForTheDialTimeout) {
  DeployOn("w1",
           {Retried().Label("traefik.http.services.web.loadBalancer.healthCheck.interval", "1s")});
  Begin();
  const auto plan = Plan({"w1"});
  EXPECT_EQ(plan.safe, true);
  EXPECT_THAT(plan.retried, ElementsAre("web"));
  EXPECT_THAT(plan.notes, ElementsAre(HasSubstr("dialTimeout=500ms")));
  EXPECT_THAT(RunPass().warnings, IsEmpty());
}

class FailoverInAStart : public Soak, public testing::WithParamInterface<bool> {};

TEST_P(FailoverInAStart, CostsNoReplica) {
  settings.move_timeout = 5min;
  Behave("web", {.start = 40s});
  DeployOn("w1", {Spec("web", 2)});
  Begin();
  PendingDrain drain;
  if (GetParam()) {
    drain = Leader().Drain(reconcilers::Named{"w1"}, {.timeout = 3min});
  } else {
    Leader().Controller().Rebalance();
  }
  ASSERT_TRUE(AwaitStep("web", "add"));
  loop.RunFor(2s);
  Failover("m2", 15s);
  ASSERT_TRUE(AwaitLog("move complete"));
  EXPECT_THAT(Logs("starting new replacements"), SizeIs(1));
  EXPECT_THAT(Interrupted(), IsEmpty());
  EXPECT_EQ(swarm.Serving("web"), 2);
  EXPECT_EQ(swarm.Placement("web")["w1"], GetParam() ? 0 : 1);
  EXPECT_THAT(Harms(), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, FailoverInAStart, testing::Bool());

}  // namespace
}  // namespace swarmctl::test
