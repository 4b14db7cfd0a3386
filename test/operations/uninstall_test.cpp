#include <gmock/gmock.h>

#include "operations/install/removal.hpp"
#include "state/move_record.hpp"
#include "state/rollback_marker.hpp"

namespace swarmctl::operations::install {
namespace {

using stack::Kind;
using state::Availability;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;

json::object ObjectFrom(std::string_view text) { return ParseJson(text).value().as_object(); }

json::object Release(std::string_view image) {
  auto spec = ObjectFrom(R"({"Name":"web","Labels":{},"Mode":{"Replicated":{"Replicas":1}},
                             "TaskTemplate":{"ContainerSpec":{},"Placement":{}}})");
  ObjectAt(ObjectAt(spec, "TaskTemplate"), "ContainerSpec")["Image"] = image;
  return spec;
}

json::object Pinned(const json::object& spec, std::int64_t writes = 2, WallTime deadline = {}) {
  return state::WithMove(spec,
                         {.step = state::MoveStep::kKeep,
                          .from = {{"n1"}},
                          .replicas = 1,
                          .deadline = deadline,
                          .writes = writes,
                          .edits = {.pinned = {"n1"}, .most_per_node = 1, .stop_first = true}});
}

class Uninstalling : public testing::Test {
 protected:
  json::object& SetService(const json::object& spec, const json::object& previous = {}) {
    auto& raw = cluster.services["web"].raw = ObjectFrom(R"({"ID":"s1","Version":{"Index":7}})");
    raw["Spec"] = spec;
    if (!previous.empty()) raw["PreviousSpec"] = previous;
    return raw;
  }

  void SetNode(Availability availability, const state::NodeRecords& records) {
    state::EncodeNodeSpec(availability, records, ObjectAt(node, "Spec"));
  }

  state::Store Store() const {
    std::vector<state::Service> services;
    for (const auto& [name, live] : cluster.services) {
      services.push_back(state::DecodeService(JsonView(live.raw)).value());
    }
    return {{state::DecodeNode(JsonView(node)).value()}, services, tasks};
  }
  Obstacles InTheWay() const { return FindObstacles(cluster, Store()); }
  RemovalPlan Plan() const { return PlanUninstall(cluster, Store()); }

  stack::Cluster cluster;
  state::Tasks tasks;
  json::object node = ObjectFrom(R"({"ID":"n1","Version":{"Index":3},"Status":{"State":"ready"},
      "Description":{"Hostname":"w1"},
      "Spec":{"Role":"worker","Availability":"active","Labels":{"zone":"a"}}})");
};

TEST_F(Uninstalling, OpenWorkIsWaitedFor) {
  EXPECT_TRUE(InTheWay().Empty());
  SetService(state::WithMove(Release("a"), {.from = {{"n1"}}, .count = 1, .replicas = 1}));
  SetNode(Availability::kPause, {.held = true});
  EXPECT_THAT(InTheWay().passing, ElementsAre(HasSubstr("being moved"), HasSubstr("is paused")));
  SetNode(Availability::kPause, {.drain = state::DrainRecord{WallTime(std::chrono::years(50))}});
  EXPECT_THAT(InTheWay().passing, ElementsAre(HasSubstr("being moved"), HasSubstr("drained")));
  EXPECT_THAT(InTheWay().lasting, IsEmpty());
}

TEST_F(Uninstalling, AKeptServiceAndAUserOfOurNetworkNeedAnOperator) {
  SetService(Pinned(Release("a")));
  SetNode(Availability::kDrain, {});
  EXPECT_THAT(InTheWay().lasting, ElementsAre(HasSubstr("swarmctl undrain w1")));
  SetNode(Availability::kActive, {});
  ObjectAt(node, "Status")["State"] = "down";
  EXPECT_THAT(InTheWay().lasting, ElementsAre(HasSubstr("swarmctl data use web --node")));

  cluster.networks["swarmctl_metrics"] = {Kind::kNetwork,
                                          ObjectFrom(R"({"Id":"9","Name":"swarmctl_metrics",
                     "Labels":{"com.docker.stack.namespace":"swarmctl"}})")};
  auto spec = Release("a");
  ObjectAt(spec, "TaskTemplate")["Networks"] = *ParseJson(R"([{"Target":"9"}])");
  SetService(spec);
  EXPECT_THAT(InTheWay().lasting, ElementsAre(HasSubstr("on the network swarmctl_metrics")));
}

TEST_F(Uninstalling, AStandingPinComesOffBothSpecsButOnlyWhileItsServiceRuns) {
  auto owners = Release("a");
  ObjectAt(owners, "UpdateConfig")["Order"] = "start-first";
  SetService(Pinned(owners), Pinned(owners, 1));
  EXPECT_TRUE(InTheWay().Empty());
  EXPECT_THAT(Plan().marked, IsEmpty());
  EXPECT_THAT(Plan().left, ElementsAre(HasSubstr("keeps our pin")));

  tasks = {{.id = {"t"},
            .service = {"s1"},
            .node = {"n1"},
            .desired = state::TaskState::kRunning,
            .state = state::TaskState::kRunning}};
  EXPECT_TRUE(InTheWay().Empty());
  EXPECT_THAT(Plan().marked, ElementsAre(Field(&stack::Step::spec, owners)));
  EXPECT_THAT(Plan().unpinned, ElementsAre("web"));
  EXPECT_THAT(Plan().rollbacks, IsEmpty());
  SetService(owners, Pinned(owners));
  EXPECT_THAT(Plan().marked, ElementsAre(Field(&stack::Step::spec, owners)));

  SetService(Pinned(Release("b")), Pinned(owners));
  EXPECT_THAT(Plan().rollbacks, ElementsAre("web"));
  SetService(Pinned(owners, 2, WallTime(std::chrono::years(50))));
  EXPECT_THAT(InTheWay().passing, ElementsAre(HasSubstr("restarted on its node")));
}

TEST_F(Uninstalling, TheRecordOfDataGoesAndWhatOnlyItKnowsIsNamed) {
  using Role = state::DataCopy::Role;
  const auto entry = [](const char* service, Role second) {
    return state::DataEntry{
        .service = service, .name = "v", .copies = {{{"n1"}, "w1"}, {{"n2"}, "w2", second}}};
  };
  auto& raw = (cluster.configs["swarmctl-data"] =
                   {Kind::kConfig,
                    ObjectFrom(R"({"Version":{"Index":1},"Spec":{"Name":"swarmctl-data"}})")})
                  .raw;
  state::SetLabel(ObjectAt(raw, "Spec"), state::kDataLabel,
                  state::SealRecord(state::EncodeDataMap(
                      {{entry("cache", Role::kSpare), entry("db", Role::kOther)}})));
  EXPECT_THAT(Plan().objects, ElementsAre(Field(&stack::Step::name, "swarmctl-data")));
  EXPECT_THAT(Plan().split, ElementsAre("db"));
}

TEST_F(Uninstalling, OnlyTheControllersOwnConfigsGo) {
  const auto add = [&](const std::string& name, std::string_view labels) {
    json::object raw;
    ObjectAt(raw, "Spec") = {{"Name", name}, {"Labels", ObjectFrom(labels)}};
    cluster.configs[name] = {Kind::kConfig, raw};
  };
  add("swarmctl-events-1", R"({"swarmctl.events":""})");
  add("swarmctl-notes", "{}");
  add("swarmctl-status", R"({"swarmctl.status":"","com.docker.stack.namespace":"other"})");
  EXPECT_THAT(Plan().objects, ElementsAre(Field(&stack::Step::name, "swarmctl-events-1")));
}

TEST_F(Uninstalling, AMarkerIsWrittenOverUnlessThatCouldDoHarm) {
  const auto marked = state::WithMarker(Release("a"), {.saved = 5});
  auto& raw = SetService(Release("a"), marked);
  EXPECT_THAT(Plan().marked, ElementsAre(Field(&stack::Step::spec, Release("a"))));
  EXPECT_THAT(Plan().rollbacks, ElementsAre("web"));

  ObjectAt(raw, "UpdateStatus")["State"] = "paused";
  EXPECT_THAT(Plan().marked, IsEmpty());
  EXPECT_THAT(Plan().left, ElementsAre(HasSubstr("in the middle of an update")));

  // The previous spec is now the owner's real way back.
  SetService(Release("b"), marked);
  EXPECT_THAT(Plan().marked, IsEmpty());
  EXPECT_THAT(Plan().rollbacks, IsEmpty());
}

TEST_F(Uninstalling, ANodeLosesOurLabelsAndOnlyADrainOfItsOwn) {
  const auto cleaned = [&] { return ToJsonText(CleanNodeSpec(JsonView(node)).value()); };
  const auto active = ToJsonText(node["Spec"]);
  EXPECT_THAT(Plan().nodes, IsEmpty());
  SetNode(Availability::kDrain, {.drained_from = Availability::kActive});
  EXPECT_THAT(Plan().nodes, ElementsAre(Field(&NodeCleaning::undrains, true)));
  EXPECT_EQ(cleaned(), active);

  SetNode(Availability::kDrain, {});
  const auto drained = ToJsonText(node["Spec"]);
  SetNode(Availability::kDrain, {.pending = true});
  EXPECT_THAT(Plan().nodes, ElementsAre(Field(&NodeCleaning::undrains, false)));
  EXPECT_EQ(cleaned(), drained);
}

}  // namespace
}  // namespace swarmctl::operations::install
