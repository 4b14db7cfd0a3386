#include <gmock/gmock.h>

#include "state/address.hpp"
#include "state/store.hpp"
#include "test/support/specs.hpp"

namespace swarmctl::state {
namespace {

Service ServiceWith(std::string_view path, const char* value) {
  const json::object spec = test::Spec("web").Set(path, ParseJson(value).value());
  return DecodeService(JsonView(json::object{{"ID", "s1"}, {"Spec", spec}})).value();
}

TEST(Service, IsTiedByLocalVolumesAndWritableBindsOnly) {
  const std::vector<std::pair<const char*, bool>> mounts{
      {R"([{"Type":"volume","Source":"db"}])", true},
      {R"([{"Type":"volume","Target":"/anonymous"}])", true},
      {R"([{"Type":"bind","Source":"/srv"}])", true},
      {R"([{"Type":"volume","VolumeOptions":{"DriverConfig":{"Options":{"o":"bind"}}}}])", true},
      {R"([{"Type":"volume","VolumeOptions":{"DriverConfig":{"Name":"local-persist"}}}])", true},
      {R"([{"Type":"volume","VolumeOptions":{"DriverConfig":{"Options":{"type":"nfs"}}}}])", false},
      {R"([{"Type":"volume","VolumeOptions":{"DriverConfig":{"Name":"rexray/efs"}}}])", false},
      {R"([{"Type":"bind","Source":"/etc","ReadOnly":true}])", false},
      {R"([{"Type":"bind","Source":"/var/run/docker.sock"}])", false},
      {R"([{"Type":"tmpfs"}])", false}};
  for (const auto& [mount, tied] : mounts) {
    EXPECT_EQ(!ServiceWith("TaskTemplate/ContainerSpec/Mounts", mount).local_data.empty(), tied)
        << mount;
  }
}

TEST(Service, UsesItsSlotWhereSwarmExpandsTemplates) {
  const auto uses = [](const std::string& field, const char* value) {
    return ServiceWith("TaskTemplate/ContainerSpec/" + field, value).uses_slot;
  };
  EXPECT_TRUE(uses("Hostname", R"("db-{{ .Task.Slot }}")"));
  EXPECT_TRUE(uses("Env", R"(["NAME={{.Task.Name}}"])"));
  EXPECT_TRUE(uses("Mounts", R"([{"Source":"data-{{.Task.Slot}}"}])"));
  EXPECT_FALSE(uses("Env", R"(["NODE={{.Node.ID}}"])"));
}

TEST(Service, AMistypedFlagIsTheCautiousAnswer) {
  EXPECT_EQ(ServiceWith("Labels", R"({"swarmctl.overlap":"True"})").overlap_label, true);
  EXPECT_EQ(ServiceWith("Labels", R"({"swarmctl.rebalance":"no"})").rebalance_label, false);
  EXPECT_EQ(ServiceWith("Labels", "null").rebalance_label, std::nullopt);
}

// Released clusters hold these labels, so every later version must read them.
TEST(Node, ReadsFormatOneAndWritesItBackBesideOtherLabels) {
  const json::object labels{
      {"zone", "a"},
      {"swarmctl.drain", R"({"v":1,"deadline":"2030-01-02T03:04:05.000Z","was":"pause",)"
                         R"("by_itself":true,"tasks":2,"wanted":{"s1":3}})"},
      {"swarmctl.drained", R"({"v":1,"was":"active"})"},
      {"swarmctl.hold", R"({"v":1})"},
      {"swarmctl.pending", R"({"v":1})"}};
  const json::object spec{{"Labels", labels}, {"Role", "worker"}, {"Availability", "drain"}};
  const auto node = DecodeNode(JsonView(json::object{{"ID", "n1"}, {"Spec", spec}})).value();
  DrainRecord drain{
      *ParseTimestamp("2030-01-02T03:04:05Z"), Availability::kPause, true, {{{"s1"}, 3}}, 2};
  drain.local_data.by_node = true;
  EXPECT_EQ(node.records, (NodeRecords{drain, Availability::kActive, true, true}));

  auto written = spec;
  EncodeNodeSpec(Availability::kActive, {}, written);
  EXPECT_EQ(written.at("Labels"), (json::object{{"zone", "a"}}));
  EncodeNodeSpec(node.availability, node.records, written);
  EXPECT_EQ(written, spec);
}

TEST(Address, HasOneSpellingAndPlaceholdersHaveNone) {
  EXPECT_EQ(CanonicalAddress("::ffff:192.0.2.7"), "192.0.2.7");
  EXPECT_EQ(CanonicalAddress("2001:DB8:0::1%eth0"), "2001:db8::1");
  for (const auto* none : {"0.0.0.0", "::", "", "w1", "192.0.2.7:80"}) {
    EXPECT_EQ(CanonicalAddress(none), "") << none;
  }
  EXPECT_EQ(AddressInRange("192.0.2.130", "192.0.2.128/25"), true);
  EXPECT_EQ(AddressInRange("192.0.2.127", "192.0.2.128/25"), false);
  EXPECT_EQ(AddressInRange("192.0.2.1", "192.0.2.0/33"), std::nullopt);
}

TEST(Store, GivesEachServiceItsOwnTasksInOrderWhateverItsReplicaCount) {
  const auto task = [](const char* id, const char* service) {
    return Task{.id = {id}, .service = {service}};
  };
  // A replica count is the owner's wish, so no memory may be set aside on its word alone.
  const Store store({}, {{.id = {"huge"}, .replicas = 1L << 60}, {.id = {"one"}, .replicas = 1}},
                    {task("a", "one"), task("b", "huge"), task("c", "gone"), task("d", "one")});
  const auto has_id = [](const char* id) { return testing::Field(&Task::id, TaskId{id}); };
  ASSERT_THAT(store.Workloads(), testing::SizeIs(2));
  EXPECT_THAT(store.Find(ServiceId{"one"})->tasks, testing::ElementsAre(has_id("a"), has_id("d")));
  EXPECT_THAT(store.Find(ServiceId{"huge"})->tasks, testing::ElementsAre(has_id("b")));
}

TEST(Store, KeepsItsIndexesInStepAndIgnoresOlderVersions) {
  const Task task{.service = {"s1"}, .node = {"n1"}, .state = TaskState::kRunning};
  Store store({{.id = {"n1"}, .version = 5, .address = "192.0.2.1"}, {.id = {"n2"}}},
              {{.id = {"s1"}}}, {task, task});
  EXPECT_THAT(store.NodesAt("0.0.0.0"), testing::IsEmpty());
  EXPECT_THAT(store.NodesAt("192.0.2.10"), testing::IsEmpty());
  EXPECT_THAT(store.WorkloadsOn({"n1"}), testing::SizeIs(1));

  store.Put(std::make_shared<const Node>(Node{.id = {"n1"}, .version = 4, .address = "192.0.2.4"}));
  EXPECT_THAT(store.NodesAt("::ffff:192.0.2.1"), testing::SizeIs(1));
  store.Put(std::make_shared<const Node>(Node{.id = {"n1"}, .version = 6, .address = "192.0.2.6"}));
  EXPECT_THAT(store.NodesAt("192.0.2.1"), testing::IsEmpty());
  store.Put(std::make_shared<const Workload>(Workload{{.id = {"s1"}}}));
  EXPECT_THAT(store.WorkloadsOn({"n1"}), testing::IsEmpty());
}

}  // namespace
}  // namespace swarmctl::state
