#include <fmt/format.h>

#include "stack/data/edits.hpp"
#include "stack/data/local_data.hpp"
#include "stack/data/tidying.hpp"
#include "stack/status.hpp"
#include "test/stack/planned.hpp"

namespace swarmctl::stack {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// A Swarm of three workers, and the service "web" with a volume.
class WithPrecautions : public Planned {
 protected:
  WithPrecautions() {
    for (const auto* name : {"w1", "w2", "w3"}) {
      PutNode({.id = {name}, .hostname = name, .state = state::NodeState::kReady});
    }
    cluster.stack_tasks.read_at = WallTime(std::chrono::hours(1));
  }

  static std::string Db(const std::string& keys = "", const std::string& volume = "data:/d") {
    return compose::Web(fmt::format("volumes: ['{}'], {}", volume, keys),
                        "volumes: {data: {}, each: {name: 'each-{{.Task.Slot}}'}}");
  }

  // Stores the file, with a running task on each of the nodes.
  void Deploy(const std::string& file, const std::vector<std::string>& nodes = {"w2"}) {
    Store(file);
    // The Engine fills this in.
    if (ModeOf(Web().Spec()) == "Replicated") {
      ObjectAt(ObjectAt(LiveSpec(), "Mode"), "Replicated")["Replicas"] = nodes.size();
    }
    int slot = 0;
    for (const auto& node : nodes) AddTask(node, ++slot);
    Remember();
  }

  void Remember() {
    const auto record = PlanRemembering("demo", cluster);
    if (!record) return;
    json::object spec{{"Name", "swarmctl-data"}};
    state::SetLabel(spec, state::kDataLabel, state::SealRecord(*record));
    cluster.configs["swarmctl-data"] = {Kind::kConfig,
                                        {{"ID", "d"}, {"Version", {{"Index", 1}}}, {"Spec", spec}}};
  }

  std::vector<StackTask>& Tasks() { return cluster.stack_tasks.by_service[Web().Id()]; }
  Live& Web() { return cluster.services.at("demo_web"); }

  void AddTask(const std::string& node, int slot = 1) {
    const auto created = FormatTimestamp(WallTime(std::chrono::seconds(++serial)));
    PutTask({{"ID", created},
             {"ServiceID", Web().Id()},
             {"NodeID", node},
             {"Slot", slot},
             {"Spec", LiveTask()},
             {"CreatedAt", created},
             {"DesiredState", "running"},
             {"Status", {{"State", "running"}, {"Timestamp", created}}}});
  }

  void EndTasks(const std::string& state) {
    for (auto& task : std::exchange(Tasks(), {})) {
      task.raw["DesiredState"] = "shutdown";
      ObjectAt(task.raw, "Status")["State"] = state;
      PutTask(task.raw);
    }
  }

  // Does what the plan says comes next for the service, and describes it.
  std::string Next(const std::string& file, const std::string& name = "demo_web") {
    const auto plan = PlanFor(file).value();
    if (!plan.refusals.empty()) return "refused: " + plan.refusals.front();
    const auto& step = *std::ranges::find(plan.steps, name, &Step::name);
    if (step.action == Action::kKeep) return "keep";
    const auto precautions = step.precautions.value_or(Precautions());
    if (!precautions.waits_for.empty()) return precautions.waits_for;
    auto spec = precautions.record ? WithEdits(step.spec, *precautions.record) : step.spec;
    if (precautions.first) spec = WithEdits(precautions.first->spec, precautions.first->record);
    cluster.services[name] = {Kind::kService,
                              {{"ID", PendingId(Kind::kService, name)}, {"Spec", spec}}};
    const JsonView view(spec);
    const auto placement = view["TaskTemplate"]["Placement"];
    auto words = placement["Constraints"].Strings();
    words.insert(words.begin(),
                 precautions.first && !precautions.first->is_new_spec ? "old" : "new");
    if (placement["Platforms"]) words.emplace_back("unplaceable");
    if (const auto count = view["Mode"]["Replicated"]["Replicas"]; count && count.Integer() != 1) {
      words.push_back(fmt::format("x{}", count.Integer()));
    }
    for (const auto* policy : {"UpdateConfig", "RollbackConfig"}) {
      if (view[policy]["Order"]) words.push_back(view[policy]["Order"].String());
    }
    return fmt::format("{}", fmt::join(words, " "));
  }

  Tidying::Action Tidy(bool converged = true) {
    return NextTidying(Web(), cluster.stack_tasks, {.converged = converged}).action;
  }

  int serial = 0;
};

constexpr auto kBothStartFirst =
    "update_config: {order: start-first}, rollback_config: {order: start-first}";

TEST_F(WithPrecautions, BothSpecsArePinnedUntilTheNewTaskHasProvedItself) {
  Deploy(Db());
  EXPECT_EQ(Next(Db()), "keep");
  EXPECT_EQ(Next(Db("user: b")), "old node.id==w2");
  EXPECT_EQ(Next(Db("user: b")), "new node.id==w2");
  EXPECT_EQ(Diff(Db("user: b")), "");
  EndTasks("running");
  EXPECT_EQ(Next(Db("user: c")), "waiting for its old task to exit");
  EndTasks("failed");
  EXPECT_EQ(Tidy(false), Tidying::kLeave);
  AddTask("w2");
  EXPECT_EQ(Tidy(), Tidying::kRelease);
}

TEST_F(WithPrecautions, AfterSwarmsOwnRollbackThePinComesOffOnceTheOldSpecRuns) {
  Deploy(Db());
  Next(Db("user: b"));
  EndTasks("shutdown");
  EXPECT_EQ(Tidy(false), Tidying::kLeave);
  Web().raw["UpdateStatus"] = {{"State", "rollback_completed"}};
  EXPECT_EQ(Tidy(false), Tidying::kWait);
  AddTask("w2");
  EXPECT_EQ(Tidy(false), Tidying::kRelease);
}

TEST_F(WithPrecautions, AWriteThatStartsNoTaskNeedsNoPin) {
  Deploy(Db());
  EXPECT_EQ(Next(Db("deploy: {labels: [team=a]}")), "new");
}

TEST_F(WithPrecautions, KeepKeepsItsPinAndMoveGetsNone) {
  const auto labelled = [](const char* choice, const char* user) {
    return Db(fmt::format("user: {}, deploy: {{labels: [swarmctl.local-data={}]}}", user, choice));
  };
  Deploy(labelled("keep", "a"));
  Next(labelled("keep", "b"));
  EXPECT_EQ(Next(labelled("keep", "b")), "new node.id==w2");
  EndTasks("shutdown");
  AddTask("w2");
  EXPECT_EQ(Tidy(), Tidying::kNothing);
  EXPECT_TRUE(Status().Sound());
  EXPECT_EQ(Next(labelled("keep", "c")), "new node.id==w2");
  EXPECT_EQ(Next(labelled("move", "c")), "new");
}

TEST_F(WithPrecautions, AServiceThatIsScaledFromZeroOrCreatedAgainGoesHome) {
  Deploy(Db());
  Store(Db("deploy: {replicas: 0}"));
  Tasks().clear();
  EXPECT_EQ(Next(Db()), "old node.id==w2 x0");
  EXPECT_EQ(Next(Db()), "new node.id==w2");
  cluster.services.clear();
  EXPECT_EQ(Next(Db()), "new node.id==w2");
  cluster.services.clear();
  EXPECT_EQ(
      Next("services: {pg: {image: a, volumes: ['data:/d']}}\nvolumes: {data: {}}", "demo_pg"),
      "new node.id==w2");
}

TEST_F(WithPrecautions, ARenamedServiceStartsOnlyOnceTheOldOneIsGone) {
  Deploy(Db());
  const auto* renamed = "services: {pg: {image: a, volumes: ['data:/d']}}\nvolumes: {data: {}}";
  EXPECT_THAT(Next(renamed, "demo_pg"), AllOf(HasSubstr("takes over"), HasSubstr("--prune")));
  options.prune = true;
  EXPECT_THAT(PlanFor(renamed)->steps.back().displaces, ElementsAre(Web().Id()));
  cluster.services.clear();
  EXPECT_EQ(Next(renamed, "demo_pg"), "waiting for the task of a removed service to exit");
}

TEST_F(WithPrecautions, AJobRunsWhereItsVolumeIsAndIsNotRunAgainForItsPin) {
  Deploy(Db());
  const auto* file =
      "services: {web: {image: app, volumes: ['data:/d']}, migrate: {image: app, volumes: "
      "['data:/d'], deploy: {mode: replicated-job}}}\nvolumes: {data: {}}";
  EXPECT_EQ(Next(file, "demo_migrate"), "new node.id==w2");
  EXPECT_EQ(Diff(file), "");
}

TEST_F(WithPrecautions, InANewStackItWaitsToSeeWhereThatVolumeIsMade) {
  const auto* file =
      "services: {web: {image: app, volumes: ['data:/d']}, migrate: {image: app, depends_on: "
      "[web], "
      "volumes: ['data:/d'], deploy: {mode: replicated-job}}}\nvolumes: {data: {}}";
  EXPECT_THAT(Next(file, "demo_migrate"), HasSubstr("waiting for demo_web to start"));
  Deploy(Db(), {"w3"});
  EXPECT_EQ(Next(file, "demo_migrate"), "new node.id==w3");
}

TEST_F(WithPrecautions, AGlobalServiceOnOneNodeIsNotSentToAnother) {
  const auto on = [](const char* node) {
    return Db(
        fmt::format("deploy: {{mode: global, placement: {{constraints: [node.id=={}]}}}}", node));
  };
  Deploy(on("w2"));
  EXPECT_THAT(Next(on("w1")), HasSubstr("constraints exclude w2"));
}

TEST_F(WithPrecautions, StartFirstIsCarriedOutStopFirstUnlessOverlapIsMeant) {
  const auto file = [](const std::string& deploy, const char* user) {
    return Db(fmt::format("user: {}, deploy: {{{}, {}}}", user, kBothStartFirst, deploy));
  };
  for (const auto& [deploy, edited] : std::map<std::string, std::string>{
           {"replicas: 1", "node.id==w2 stop-first stop-first"},
           {"mode: global", "stop-first stop-first"},
           {"labels: [swarmctl.local-data=move]", "stop-first stop-first"},
           {"placement: {constraints: [node.id==w2]}", "node.id==w2 stop-first stop-first"},
           {"labels: [swarmctl.overlap=true]", "node.id==w2 start-first start-first"}}) {
    cluster.services.clear();
    cluster.stack_tasks.by_service.clear();
    Deploy(file(deploy, "a"));
    EXPECT_EQ(Next(file(deploy, "b")), "old " + edited) << deploy;
    EXPECT_EQ(Next(file(deploy, "b")), "new " + edited) << deploy;
    EXPECT_EQ(Diff(file(deploy, "b")), "") << deploy;
  }
}

TEST_F(WithPrecautions, ReplicasThatShareAVolumeAlreadyMayGoOnOverlapping) {
  const auto deploy = fmt::format("deploy: {{replicas: 2, {}}}", kBothStartFirst);
  Deploy(Db(deploy), {"w2", "w2"});
  Next(Db("user: b, " + deploy));
  EXPECT_EQ(Next(Db("user: b, " + deploy)), "new node.id==w2 x2 start-first start-first");
}

TEST_F(WithPrecautions, ASlowServerHasExitedBeforeItsSuccessorCanBePlaced) {
  Deploy(Db("stop_grace_period: 2m"));
  const auto file = Db("stop_grace_period: 2m, user: b");
  EXPECT_EQ(Next(file), "old node.id==w2 unplaceable");
  EXPECT_EQ(Next(file), "waiting for its old task to exit");
  EndTasks("running");
  EXPECT_EQ(Next(file), "waiting for its old task to exit");
  EXPECT_EQ(Tidy(false), Tidying::kWait);
  EndTasks("shutdown");
  EXPECT_EQ(Tidy(false), Tidying::kRestart);
  EXPECT_THAT(Diff(Db("stop_grace_period: 2m")), HasSubstr("starts it again"));
  EXPECT_EQ(Next(file), "new node.id==w2");
}

TEST_F(WithPrecautions, NewReplicasWaitUntilThoseWithDataAreUpdatedAtHome) {
  Deploy(Db("deploy: {replicas: 2}"), {"w1", "w2"});
  const auto file = Db("user: b, deploy: {replicas: 3}");
  EXPECT_EQ(Next(file), "old node.id!=w3 x2");
  EXPECT_EQ(Next(file), "new node.id!=w3 x2");
  EXPECT_EQ(Diff(file), "");
  EndTasks("shutdown");
  AddTask("w1", 1);
  AddTask("w2", 2);
  EXPECT_FALSE(Status().Healthy());
  EXPECT_EQ(Tidy(), Tidying::kRelease);
}

TEST_F(WithPrecautions, ReplicasWithAVolumeEachAreStartedOneAtATime) {
  const auto file = Db("deploy: {replicas: 2}", "each:/d");
  Deploy(file, {"w3", "w1"});
  EXPECT_THAT(Next(Db("user: b, deploy: {replicas: 1}", "each:/d")),
              HasSubstr("one after the other"));
  Tasks().clear();
  cluster.services.clear();
  EXPECT_EQ(Next(file), "new node.id==w3");
  EXPECT_EQ(Next(file), "waiting for a replica to get its node");
  AddTask("w3");
  EXPECT_EQ(Next(file), "new node.id!=w2 x2");
}

TEST_F(WithPrecautions, WhatCannotRunWithItsDataIsRefusedWithTheWayOut) {
  Deploy(Db());
  EXPECT_THAT(Next(Db("deploy: {placement: {constraints: [node.hostname==w1]}}")),
              AllOf(HasSubstr("constraints exclude w2"), HasSubstr("SWARMCTL_SHARED_PATHS")));
  auto& nodes = cluster.stack_tasks.nodes;
  auto paused = *nodes.Find(state::NodeId{"w2"});
  paused.availability = state::Availability::kPause;
  PutNode(paused);
  EXPECT_THAT(Next(Db("user: b")), HasSubstr("`swarmctl undrain w2`"));
  EXPECT_EQ(Next(Db()), "keep");

  nodes.Erase(paused.id);
  Tasks().clear();
  for (const auto& file : {Db(), Db("user: b")}) {
    EXPECT_THAT(Next(file), AllOf(HasSubstr("w2, which has left"), HasSubstr("swarmctl data use")));
  }
  EXPECT_THAT(Status().services[0].detail, HasSubstr("has left"));
}

TEST_F(WithPrecautions, AServiceThatRunsAwayFromItsDataStopsEveryDeployAndIsUnhealthy) {
  Deploy(Db());
  EndTasks("shutdown");
  AddTask("w1");
  EXPECT_THAT(Next(Db()), HasSubstr("`swarmctl data use demo_web --node w2`"));
  const auto status = Status();
  EXPECT_FALSE(status.Sound());
  EXPECT_THAT(status.services[0].detail, HasSubstr("runs on w1 without its data"));
  EXPECT_EQ(Next(Db("deploy: {labels: [swarmctl.local-data=move]}")), "new");
}

TEST_F(WithPrecautions, AnAnonymousVolumeIsDiscardedOnlyIfSomeoneSaysSo) {
  Deploy(Db("", "/d"));
  EXPECT_THAT(Next(Db("user: b", "/d")), HasSubstr("--discard-anonymous-volumes"));
  EXPECT_EQ(Next(Db("deploy: {labels: [a=b]}", "/d")), "new");
  options.discard_anonymous_volumes = true;
  EXPECT_THAT(PlanFor(Db("user: b", "/d"))->warnings, ElementsAre(HasSubstr("empty anonymous")));
  EXPECT_THAT(PlanFor(Db("user: b", "/d"))->refusals, IsEmpty());
}

TEST_F(WithPrecautions, SoIsOneThatTheImageDeclares) {
  Deploy(compose::Web(""));
  cluster.images["app:latest"] = {.volumes = {"/data"}};
  EXPECT_THAT(Next(compose::Web("user: b")), HasSubstr("anonymous volume \"/data\""));
  EXPECT_EQ(Next(compose::Web("user: b, deploy: {labels: [swarmctl.local-data=move]}")), "new");
}

TEST_F(WithPrecautions, APinDoesNotHideAChangeOfPorts) {
  Deploy(Db());
  const auto step = PlanFor(Db("ports: ['80:80']")).value().steps.back();
  EXPECT_EQ(JsonView(step.spec)["TaskTemplate"]["ForceUpdate"].Integer(), 1);
}

}  // namespace
}  // namespace swarmctl::stack
