#include <fmt/core.h>
#include <random>

#include "clients/base64.hpp"
#include "stack/revisions/packing.hpp"
#include "stack/revisions/recording.hpp"
#include "stack/status.hpp"
#include "state/move_record.hpp"
#include "test/stack/planned.hpp"

namespace swarmctl::stack {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Recorded : public Planned {
 protected:
  static std::string Release(int number) {
    return compose::Web(fmt::format("user: u{}, deploy: {{replicas: 1}}", number));
  }

  void Put(const Revision& revision) {
    const auto name = RevisionName("demo", revision.number);
    cluster.configs[name] = {Kind::kConfig, {{"ID", name}, {"Spec", EncodeRevision(revision)}}};
  }

  // Gives the revision of a run that ends with this outcome.
  Revision Run(const Plan& plan, Revision::Outcome outcome, std::int64_t restores = 0) {
    auto recording = PlanRecording("demo", cluster, plan, {options, false, atomic, true, restores});
    if (recording.settled) Put(*recording.settled);
    if (recording.found) Put(*recording.found);
    recording.revision.value().outcome = outcome;
    Put(*recording.revision);
    for (const auto& old : recording.dropped) cluster.configs.erase(old.id);
    for (const auto& id : recording.unused_copies) cluster.configs.erase(id);
    for (const auto& copy : recording.new_copies) {
      const auto name = JsonView(copy)["Name"].String();
      cluster.configs[name] = {Kind::kConfig, {{"ID", name}, {"Spec", copy}}};
    }
    if (outcome != Revision::kUndone) Take(plan);
    return *recording.revision;
  }

  Revision Deploy(const std::string& text, Revision::Outcome outcome = Revision::kSucceeded,
                  const std::string& data = "one") {
    return Run(PlanFor(text, data).value(), outcome);
  }

  // Gives the revision that it went to.
  std::int64_t RollBack(Revision::Outcome outcome = Revision::kSucceeded) {
    const auto target = ChooseRollback("demo", cluster, {}).value();
    const auto plan = MakePlan(AsStack("demo", *target.contents, cluster, "here"), cluster,
                               {.prune = true, .restoring = true}, registries, fingerprints);
    Run(plan.value(), outcome, target.number);
    return target.number;
  }

  std::vector<std::int64_t> Numbers() const {
    std::vector<std::int64_t> numbers;
    for (const auto& one : ReadHistory("demo", cluster).revisions) numbers.push_back(one.number);
    return numbers;
  }

  // A task of the service as it is now, which has just run for `lasted`.
  void AddTask(const std::string& state, std::chrono::seconds lasted = std::chrono::seconds(60)) {
    auto& tasks = cluster.stack_tasks;
    const auto created = std::exchange(tasks.read_at, tasks.read_at + lasted);
    const auto id = cluster.services.at("demo_web").Id();
    const bool runs = state == "running";
    PutTask({{"ID", FormatTimestamp(created)},
             {"ServiceID", id},
             {"NodeID", "n1"},
             {"Slot", 1},
             {"Spec", LiveTask()},
             {"CreatedAt", FormatTimestamp(created)},
             {"DesiredState", runs ? "running" : "shutdown"},
             {"Status",
              {{"State", state},
               {"Timestamp", FormatTimestamp(runs ? tasks.read_at - lasted : tasks.read_at)}}}});
  }

  Recorded() { cluster.stack_tasks.read_at = WallTime(std::chrono::hours(1)); }

  // Letters that do not compress below three quarters of their size.
  static std::string Noise(std::size_t size, unsigned seed = 1) {
    std::mt19937 random(seed);
    std::string bytes(size / 4 * 3, '\0');
    for (auto& byte : bytes) byte = static_cast<char>(random());
    return clients::EncodeBase64(bytes);
  }

  std::size_t StoredBytes() const {
    std::size_t bytes = 0;
    for (const auto& [name, config] : cluster.configs) {
      if (config.Owner().empty()) bytes += config.Spec()["Data"].Text().size() / 4 * 3;
    }
    return bytes;
  }

  bool atomic = false;

  json::object& StoredSpec(int number) {
    return ObjectAt(cluster.configs.at(RevisionName("demo", number)).raw, "Spec");
  }
};

TEST_F(Recorded, AnApplyThatChangesNothingRecordsNothing) {
  Store(Release(1));
  EXPECT_FALSE(PlanRecording("demo", cluster, PlanFor(Release(1)).value(), {options}).revision);
  EXPECT_EQ(Deploy(Release(2)).base, 1);
  EXPECT_FALSE(PlanRecording("demo", cluster, PlanFor(Release(2)).value(), {options}).revision);
}

TEST_F(Recorded, FilesThatCatchUpWithAChangeByHandEndTheDrift) {
  Deploy(Release(1));
  Store(Release(2));
  EXPECT_THAT(Status().drift, testing::SizeIs(1));
  Deploy(Release(2));
  EXPECT_THAT(Status().drift, IsEmpty());
}

TEST_F(Recorded, TheHistoryIsBoundedAndFailuresDoNotPushOutWhatWorked) {
  for (int number = 1; number <= 12; ++number) Deploy(Release(number));
  EXPECT_THAT(Numbers(), ElementsAre(3, 4, 5, 6, 7, 8, 9, 10, 11, 12));
  for (int number = 13; number <= 30; ++number) Deploy(Release(number), Revision::kUndone);
  EXPECT_THAT(Numbers(), ElementsAre(10, 11, 12, 24, 25, 26, 27, 28, 29, 30));
}

TEST_F(Recorded, RollbacksSkipFailuresAndGoEverFurtherBack) {
  Deploy(Release(1));
  Deploy(Release(2));
  Deploy(Release(3), Revision::kFailed);
  Deploy(Release(4));
  EXPECT_EQ(RollBack(Revision::kUnfinished), 2);
  EXPECT_EQ(RollBack(Revision::kFailed), 2);
  EXPECT_EQ(RollBack(), 2);
  EXPECT_EQ(RollBack(), 1);
  EXPECT_EQ(Diff(Release(1)), "");
  EXPECT_THAT(ChooseRollback("demo", cluster, {}).error().message, HasSubstr("no earlier"));
}

TEST_F(Recorded, AnInterruptedRunKeepsItsBaseUnlessSomeoneHasChangedTheStackSince) {
  Deploy(Release(1));
  Deploy(Release(2), Revision::kUnfinished);
  const auto again = Deploy(Release(2), Revision::kUnfinished);
  EXPECT_EQ(std::pair(again.number, *again.base), std::pair(2L, 1L));
  Store(Release(7));
  const auto later = Deploy(Release(2), Revision::kUnfinished);
  EXPECT_EQ(std::pair(later.number, *later.base), std::pair(4L, 3L));
}

TEST_F(Recorded, ANewReleaseGoesBackPastAnInterruptedOneUnlessThatCameUp) {
  Deploy(Release(1));
  Deploy(Release(2), Revision::kUnfinished);
  EXPECT_EQ(Deploy(Release(3), Revision::kUnfinished).base, 1);
  AddTask("running");
  EXPECT_EQ(Deploy(Release(4)).base, 3);
  EXPECT_EQ(RollBack(), 3);
}

TEST_F(Recorded, ADetachedReleaseThatIsFoundFailingIsNotGoneBackTo) {
  Deploy(Release(1));
  Deploy(Release(2), Revision::kUnwatched);
  AddTask("failed");
  Deploy(Release(3));
  EXPECT_EQ(RollBack(), 1);
}

TEST_F(Recorded, ADetachedReleaseIsGoneBackToFirstOnlyIfItWasSeenToWork) {
  Deploy(Release(1), Revision::kUnwatched);
  Deploy(Release(2), Revision::kUnwatched);
  EXPECT_EQ(ChooseRollback("demo", cluster, {}).value().number, 1);
  AddTask("running");
  Deploy(Release(3), Revision::kUnwatched);
  AddTask("running", std::chrono::seconds(1));
  Deploy(Release(4));
  EXPECT_EQ(RollBack(), 2);
}

TEST_F(Recorded, AServiceThatWasStoppedByHandIsNoRelease) {
  Deploy(Release(1));
  Deploy(Release(2));
  Store(compose::Web("user: u2, deploy: {replicas: 0}"));
  Deploy(Release(2));
  ASSERT_THAT(Numbers(), ElementsAre(1, 2, 3, 4));
  EXPECT_EQ(RollBack(), 1);
}

TEST_F(Recorded, WhatSeveralBrokenRunsLeftIsNoRelease) {
  Deploy(Release(1));
  Deploy(Release(2), Revision::kUnfinished);
  Deploy(Release(3), Revision::kFailed);
  Store(Release(2));
  AddTask("running");
  Deploy(Release(4));
  EXPECT_EQ(RollBack(), 1);
}

TEST_F(Recorded, AMistypedProfileDoesNotPruneTheServicesOfTheRealOne) {
  Store(compose::Web(""));
  options.prune = true;
  auto manifest = compose::ManifestOf({compose::Web("profiles: [debug]")});
  EXPECT_THAT(Diff(manifest.files[0].text), HasSubstr("none of its profiles is active"));
  manifest.profiles = {"debgu"};
  const auto plan =
      MakePlan(ConvertUnresolved(manifest).value(), cluster, options, registries, fingerprints);
  EXPECT_THAT(plan.value().refusals, ElementsAre(HasSubstr("mistyped")));
}

TEST_F(Recorded, WhatAFailedRunLeftIsRecordedOnlyForAtomicAndIsNoGoodRelease) {
  const auto two = [](int a, int b) {
    return fmt::format("services: {{a: {{image: 'a:{}'}}, b: {{image: 'b:{}'}}}}", a, b);
  };
  Deploy(two(1, 1));
  for (const bool is_atomic : {false, true}) {
    Deploy(two(2, 2), Revision::kFailed);
    Store(two(2, 1));
    atomic = is_atomic;
    const auto before = Numbers().size();
    Deploy(two(3, 3), atomic ? Revision::kUndone : Revision::kFailed);
    EXPECT_EQ(Numbers().size() - before, atomic ? 2 : 1);
    EXPECT_EQ(RollBack(), atomic ? 4 : 1);
  }
}

TEST_F(Recorded, ASlowCrashLoopIsUnhealthyWhileItRunsToo) {
  using std::chrono::seconds;
  Deploy(Release(1));
  AddTask("failed", seconds(35));
  AddTask("failed", seconds(35));
  AddTask("running", seconds(29));
  EXPECT_FALSE(Status().Healthy());
  cluster.stack_tasks.read_at += seconds(31);
  EXPECT_TRUE(Status().Healthy());
}

TEST_F(Recorded, AnUnpinnedImageIsRestoredAsItWas) {
  Deploy(Release(1));
  Deploy("services: {web: {user: u1, image: 'app:latest@sha256:" + std::string(64, 'a') + "'}}");
  RollBack();
  EXPECT_EQ(JsonView(LiveTask())["ContainerSpec"]["Image"].Text(), "app:latest");
}

TEST_F(Recorded, ASecretWhoseNameWasGivenToOtherDataIsGone) {
  const auto file = compose::Web("secrets: [s]", "secrets: {s: {environment: DATA}}");
  Deploy(file);
  EXPECT_TRUE(ChooseRollback("demo", cluster, 1));
  cluster.secrets.clear();
  Deploy(file, Revision::kSucceeded, "two");
  EXPECT_THAT(ChooseRollback("demo", cluster, 1).error().message, HasSubstr("demo_s is gone"));
}

TEST_F(Recorded, AMoveIsNoDriftAndNorIsAnAutoscalersCount) {
  options.keep_replicas = true;
  Deploy(compose::Web("deploy: {replicas: 1}"));
  LiveSpec() = state::WithMove(LiveSpec(), {.from = {{"n"}},
                                            .count = 1,
                                            .replicas = 4,
                                            .extra = 1,
                                            .deadline = WallTime(std::chrono::seconds(1)),
                                            .edits = {.unplaceable = true}});
  EXPECT_THAT(Status().drift, IsEmpty());
}

TEST_F(Recorded, WhatIsTooLargeCannotBeRestored) {
  Deploy(compose::Web("environment: [A=$DATA]"), Revision::kSucceeded, Noise(1'500'000));
  EXPECT_THAT(ChooseRollback("demo", cluster, 1).error().message, HasSubstr("too large"));
}

TEST_F(Recorded, RevisionsShareOneCompressedCopyOfAConfig) {
  const auto deploy = [&](int number, const std::string& data) {
    Deploy(compose::Web(fmt::format("user: u{}, configs: [c]", number),
                        "configs: {c: {environment: DATA}}"),
           Revision::kSucceeded, data);
  };
  const auto data = Noise(300'000);
  for (int number = 1; number <= 10; ++number) deploy(number, data);
  RecordProperty("bytes", static_cast<int>(StoredBytes()));
  EXPECT_LT(StoredBytes(), 250'000);
  auto pruned = cluster.configs.extract("demo_c");
  EXPECT_EQ(ChooseRollback("demo", cluster, 1).value().contents->configs.at("demo_c").data, data);
  cluster.configs.insert(std::move(pruned));

  for (int number = 11; number <= 19; ++number) deploy(number, "small");
  EXPECT_GT(StoredBytes(), 200'000) << "revision 10 still needs the copy";
  deploy(20, "small");
  EXPECT_LT(StoredBytes(), 10'000);
  EXPECT_THAT(PlanForgetting("demo", cluster), testing::SizeIs(11));
}

TEST_F(Recorded, ACopyThatIsGoneOrAlteredRestoresNothing) {
  Deploy(compose::Web("configs: [c]", "configs: {c: {environment: DATA}}"));
  for (auto& [name, config] : cluster.configs) {
    if (IsCopyOf("demo", config))
      ObjectAt(config.raw, "Spec")["Data"] = clients::EncodeBase64(Pack("two"));
  }
  EXPECT_TRUE(ChooseRollback("demo", cluster, 1));
  cluster.configs.erase("demo_c");
  EXPECT_THAT(ChooseRollback("demo", cluster, 1).error().message, HasSubstr("demo_c is gone"));
}

TEST(Packing, RefusesWhatIsDamagedOrWouldBeHuge) {
  const auto packed = Pack(std::string(100'000, 'x'));
  EXPECT_EQ(Unpack(packed).value(), std::string(100'000, 'x'));
  EXPECT_EQ(Unpack(Pack("")).value(), "");
  EXPECT_FALSE(Unpack(packed.substr(0, packed.size() - 1)));
  EXPECT_FALSE(Unpack(Pack(std::string(kLargestUnpacked + 1, 'x'))));
}

TEST_F(Recorded, QuickDetachedAppliesDoNotPushOutWhatWasSeenToWork) {
  Deploy(Release(1));
  for (int number = 2; number <= 13; ++number) Deploy(Release(number), Revision::kUnwatched);
  EXPECT_THAT(Numbers(), testing::SizeIs(kMostRevisions));
  EXPECT_EQ(RollBack(), 1);
}

TEST_F(Recorded, ATaskThatAFailoverSpoiledIsUnhealthyUntilTheNextApplyReplacesIt) {
  auto revision = Deploy(Release(1), Revision::kFailed);
  AddTask("running");
  EXPECT_EQ(Diff(Release(1)), "");
  auto& task = cluster.stack_tasks.by_service.begin()->second.back();
  revision.spoiled = {task.id.text};
  Put(revision);
  EXPECT_FALSE(Status().Healthy());
  const auto step = PlanFor(Release(1)).value().steps.back();
  EXPECT_EQ(step.action, Action::kUpdate);
  EXPECT_EQ(JsonView(step.spec)["TaskTemplate"]["ForceUpdate"].Integer(), 1);
  task.desired = state::TaskState::kShutdown;
  EXPECT_EQ(Diff(Release(1)), "");
}

TEST_F(Recorded, GoingBackCanSkipJobsAndSaysWhichImagesCannotGoBack) {
  const auto release = [](int number) {
    return fmt::format(
        "services: {{db: {{image: db}}, migrate: {{image: 'app:{0}', depends_on: [db], deploy: "
        "{{mode: replicated-job}}}}, web: {{image: 'app:{0}', depends_on: {{migrate: {{condition: "
        "service_completed_successfully}}}}}}}}",
        number);
  };
  Deploy(release(1));
  Deploy(release(2), Revision::kFailed);
  const auto target = AsStack("demo", *ChooseRollback("demo", cluster, {})->contents, cluster, "");
  for (const bool skip : {false, true}) {
    options = {.prune = true, .restoring = true, .skip_jobs = skip};
    const auto plan = MakePlan(target, cluster, options, registries, fingerprints).value();
    const auto text = StepsAsText(Differences(plan, options));
    EXPECT_THAT(text, HasSubstr("update service demo_web"));
    EXPECT_EQ(text.find("demo_migrate") == std::string::npos, skip) << text;
    EXPECT_THAT(plan.warnings, ElementsAre(HasSubstr("\"db:latest\" does not go back")));
  }
}

TEST_F(Recorded, OneOfANewerFormatIsListedAndLeftAlone) {
  Deploy(Release(1));
  state::SetLabel(StoredSpec(1), state::kRevisionLabel, R"({"v":2,"stack":"demo"})");
  EXPECT_FALSE(Status().Sound());
  for (int number = 2; number <= 15; ++number) Deploy(Release(number));
  EXPECT_THAT(Numbers(), Contains(1));
  EXPECT_THAT(ChooseRollback("demo", cluster, 1).error().message, HasSubstr("newer swarmctl"));
}

TEST_F(Recorded, AStackFileCanNeitherForgeNorReadOne) {
  Deploy(Release(1));
  const auto name = RevisionName("demo", 1);
  EXPECT_THAT(
      Diff(compose::Web("configs: [c]", "configs: {c: {external: true, name: " + name + "}}")),
      HasSubstr("is reserved"));
  EXPECT_THAT(Diff(compose::Web("", "configs: {c: {content: a, labels: [swarmctl.revision=a]}}")),
              HasSubstr("only swarmctl may set"));
  state::SetLabel(StoredSpec(1), compose::kNamespaceLabel, "other");
  EXPECT_THAT(Numbers(), IsEmpty());
  EXPECT_EQ(Deploy(Release(2)).number, 3);
}

// A later release must go on reading exactly this.
TEST_F(Recorded, Format1IsRead) {
  const json::object spec{
      {"Name", "swarmctl-revision-2a97516c354b6884-7"},
      {"Labels",
       {{"swarmctl.revision",
         R"({"v":1,"stack":"demo","cause":"rollback","outcome":"failed",)"
         R"("restores":3,"keep_replicas":true,"changed":["demo_web"],"base":6})"}}},
      {"Data", clients::EncodeBase64(R"({"v":1,"networks":[],"secret_digests":{"demo_s":"ab"},
        "services":[{"spec":{"Name":"demo_web","Labels":{"com.docker.stack.namespace":"demo"}},
          "after":[{"service":"demo_db","condition":"healthy","required":true}],"must_complete":true}],
        "configs":[{"spec":{"Name":"demo_c","Labels":{"com.docker.stack.namespace":"demo"}},"data":"aGk="}],
        "config_digests":{"demo_c":"cd"}})")}};
  const auto read = DecodeRevision("demo", {Kind::kConfig, {{"Spec", spec}}}).value();
  EXPECT_EQ(RevisionLabel(read), JsonView(spec)["Labels"]["swarmctl.revision"].Text());
  EXPECT_EQ(read.number, 7);
  const auto& contents = read.contents.value();
  EXPECT_THAT(contents.services.at("demo_web").depends_on,
              ElementsAre(compose::Dependency{"demo_db", compose::Dependency::kHealthy}));
  EXPECT_TRUE(contents.services.at("demo_web").must_complete);
  EXPECT_EQ(contents.configs.at("demo_c").data + contents.config_digests.at("demo_c") +
                contents.secret_digests.at("demo_s"),
            "hicdab");
}

}  // namespace
}  // namespace swarmctl::stack
