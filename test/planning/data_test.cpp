#include <gmock/gmock.h>

#include "planning/data/corrections.hpp"
#include "planning/data/homes.hpp"
#include "planning/data/observe.hpp"
#include "planning/model/keeping.hpp"
#include "test/planning/sketch.hpp"

namespace swarmctl::planning {
namespace {

using state::LocalData;
using testing::ElementsAre, testing::HasSubstr, testing::IsEmpty, testing::SizeIs;

struct DataSketch : test::Sketch {
  DataSketch() : Sketch(3) {}

  state::Service& AddWithVolume(const std::string& name, const std::vector<int>& counts,
                                const std::string& volume) {
    const auto first = tasks.size();
    auto& service = Add(name, counts);
    service.mounts = {{.name = volume}};
    service.local_data = Describe(service.mounts);
    for (auto i = first; i < tasks.size(); ++i) tasks[i].mounted = {volume};
    return service;
  }
  state::Store Observed() {
    state::Store store(nodes, services, tasks);
    map = ObserveData(map, store);
    store.SetData(std::make_shared<const state::DataMap>(map));
    return store;
  }

  state::DataMap map;
};

TEST(LocalData, TheLabelDecidesThenAnOperatorThenTheSettingThenTheNode) {
  state::Service service{.replicas = 1, .local_data = "volume"};
  const state::DataRequest operators_move(LocalData::kMove);
  const state::DataRequest nodes_move(LocalData::kMove, true);
  EXPECT_TRUE(Keeps(service, {}));
  EXPECT_FALSE(Keeps(service, nodes_move));
  service.overlap_label = true;
  EXPECT_TRUE(Keeps(service, {}));
  service.local_data_setting = LocalData::kKeep;
  EXPECT_TRUE(Keeps(service, nodes_move));
  EXPECT_FALSE(Keeps(service, operators_move));
  service.local_data_label = LocalData::kKeep;
  EXPECT_TRUE(Keeps(service, operators_move));
}

TEST(LocalData, SharedPathsAreWholeFoldersOrVolumeNames) {
  using Kind = state::DataMount::Kind;
  const state::DataRules rules{.shared_paths =
                                   state::ParseSharedPaths(" /mnt/nas/ ,media,").value()};
  EXPECT_TRUE(rules.Shares({Kind::kPath, "/mnt/nas"}));
  EXPECT_TRUE(rules.Shares({Kind::kPath, "/mnt/nas/a"}));
  EXPECT_TRUE(rules.Shares({Kind::kVolume, "media"}));
  EXPECT_TRUE(rules.Shares({.name = "bound", .device = "/mnt/nas/b"}));
  EXPECT_FALSE(rules.Shares({Kind::kPath, "/mnt/nas2"}));
  EXPECT_FALSE(rules.Shares({Kind::kAnonymous, "/mnt/nas"}));
  for (const auto* bad : {"/", "mnt/nas", "/a b:c,d e"}) EXPECT_FALSE(state::ParseSharedPaths(bad));
}

TEST(DataMap, EachSlotAndEachServiceHasItsOwnHome) {
  DataSketch cluster;
  cluster.AddWithVolume("ring", {1, 1}, "{{.Service.Name}}-{{ .Task.Slot }}").uses_slot = true;
  cluster.AddWithVolume("a", {1}, "same");
  cluster.AddWithVolume("b", {0, 1}, "same");
  EXPECT_THAT(FindAway(cluster.Observed()), IsEmpty());
  std::swap(cluster.tasks[0].node, cluster.tasks[1].node);
  const auto away = FindAway(cluster.Observed());
  ASSERT_THAT(away, SizeIs(1));
  EXPECT_THAT(away[0].Describe(),
              HasSubstr(R"(on w2 without its data: its local volume "ring-1")"));
}

TEST(DataMap, ComesBackWholeFromSwarm) {
  DataSketch cluster;
  cluster.AddWithVolume("db", {1}, "da\"ta");
  cluster.tasks[0].created = WallTime(Duration(123'456'789));
  cluster.Observed();
  cluster.map.entries[0].ordered_home = cluster.map.entries[0].copies[0].released = true;
  cluster.map.full = true;
  EXPECT_EQ(state::DecodeDataMap(state::OwnConfig{.record = EncodeDataMap(cluster.map)}),
            cluster.map);
}

TEST(DataMap, AtItsBoundItDropsSparesThenRefusesNewCopiesAndNeverForgets) {
  DataSketch cluster;
  cluster.AddWithVolume("db", {1}, "data");
  cluster.Observed();
  const auto stored = cluster.map;
  const auto bound = ToJsonText(EncodeDataMap(stored)).size();
  cluster.AddWithVolume("cache", {0, 1}, "cache").local_data_label = LocalData::kMove;
  EXPECT_EQ(WithinBound(cluster.Observed().Data(), stored, bound), stored);

  cluster.AddWithVolume("another", {0, 1}, "more");
  cluster.tasks[0].node = {"w3"};
  const auto full = WithinBound(cluster.Observed().Data(), stored, bound);
  EXPECT_TRUE(full.full);
  EXPECT_EQ(full.entries, stored.entries);
}

TEST(DataMap, ANodeThatWasNotedAsDownWithDataKeepsItsCopy) {
  DataSketch cluster;
  cluster.AddWithVolume("db", {0, 1}, "data");
  cluster.nodes[0].state = state::NodeState::kDown;
  cluster.nodes[0].records.down = {.data = {{"db"}}};
  const auto store = cluster.Observed();
  ASSERT_NE(store.Data().entries.at(0).On({"w1"}), nullptr);
  EXPECT_EQ(store.Data().entries[0].On({"w1"})->role, state::DataCopy::Role::kOther);
}

TEST(DataMap, ACorrectionThatCannotHoldNamesWhy) {
  DataSketch cluster;
  cluster.AddWithVolume("db", {1}, "data");
  cluster.AddWithVolume("pair", {1, 1}, "pair");
  cluster.Add("web", {1});
  const auto store = cluster.Observed();
  const auto use = [&](const char* service) {
    return UseData(store, *store.Find(state::ServiceId{service}), cluster.nodes[2]);
  };
  EXPECT_THAT(use("pair").error().message, HasSubstr("has 2 replicas"));
  EXPECT_THAT(use("web").error().message, HasSubstr("no named local volume"));
  EXPECT_THAT(use("db").error().message, HasSubstr("db is still running on"));
  EXPECT_THAT(ForgetData(store, "w1", "data").error().message, HasSubstr("db uses its"));
  EXPECT_THAT(ForgetData(store, "w3", "").error().message, HasSubstr("no copy is recorded"));

  const auto use_db = [&] {
    const auto later = cluster.Observed();
    return UseData(later, *later.Find(state::ServiceId{"db"}), cluster.nodes[2]);
  };
  cluster.tasks[0].desired = state::TaskState::kRemove;
  EXPECT_THAT(use_db().error().message, HasSubstr("db is still stopping on"));
  cluster.tasks[0].state = state::TaskState::kShutdown;
  EXPECT_THAT(use_db().value().consequences,
              ElementsAre(HasSubstr("starts with no data"), HasSubstr("on w1 is no longer")));
}

}  // namespace
}  // namespace swarmctl::planning
