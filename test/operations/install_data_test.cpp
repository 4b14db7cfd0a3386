#include <gmock/gmock.h>
#include <sstream>

#include "operations/install/local_data.hpp"

namespace swarmctl::operations::install {
namespace {

using state::LocalData;
using testing::ElementsAre;
using testing::IsEmpty;

state::Service ServiceOn(const std::string& name, state::DataMount mount) {
  state::Service service{.id = {name}, .name = name, .replicas = 1, .mounts = {std::move(mount)}};
  service.local_data = Describe(service.mounts);
  return service;
}

TEST(Upgrading, NamesEachServiceThatWouldNowWaitUntilSomethingCoversIt) {
  const state::DataMount volume{.name = "v"};
  std::vector<state::Service> services{
      {.id = {"stateless"}, .name = "stateless", .replicas = 2},
      ServiceOn("db", volume),
      ServiceOn("files", {state::DataMount::Kind::kPath, "/mnt/gluster/files"})};
  const auto add = [&](const char* name) -> auto& {
    return services.emplace_back(ServiceOn(name, volume));
  };
  add("overlaps").overlap_label = true;
  add("kept").local_data_label = LocalData::kKeep;
  add("moves").local_data_label = LocalData::kMove;
  add("rebalances").rebalance_label = true;
  add("agent").mode = state::Mode::kGlobal;
  add("job").mode = state::Mode::kJob;
  add("owner-pinned").needs.constraints = {"node.hostname==w1"};
  const auto under = [&](state::DataRules rules) {
    return FindChangedTreatment(state::Store({}, services, {}, std::move(rules)));
  };
  const auto* const db = R"("db" has the local volume "v")";
  const auto* const files = R"("files" has the writable bind mount "/mnt/gluster/files")";
  const auto* const kept = R"("kept" has the local volume "v")";
  const auto* const overlaps = R"("overlaps" has the local volume "v")";

  EXPECT_THAT(under({}).undecided, ElementsAre(db, files, overlaps));
  EXPECT_THAT(under({}).pinned, ElementsAre(kept));
  EXPECT_THAT(under({.shared_paths = {"/mnt/gluster"}}).undecided, ElementsAre(db, overlaps));
  EXPECT_THAT(under({.choice = LocalData::kKeep}).undecided, IsEmpty());
  EXPECT_THAT(under({.choice = LocalData::kKeep}).pinned, ElementsAre(db, files, kept, overlaps));
  EXPECT_THAT(under({.choice = LocalData::kMove}).undecided, IsEmpty());
  EXPECT_THAT(under({.choice = LocalData::kMove}).pinned, ElementsAre(kept));
}

TEST(FirstInstall, AsksUntilItUnderstandsAndTakesNoAnswerForUnset) {
  const auto answer = [](const std::string& typed) {
    std::istringstream in(typed);
    std::ostringstream out;
    return AskForLocalData(in, out);
  };
  EXPECT_EQ(answer("keep\n").value(), LocalData::kKeep);
  EXPECT_EQ(answer("y\nm\n Move \n").value(), LocalData::kMove);
  EXPECT_EQ(answer("\n").value(), std::nullopt);
  EXPECT_EQ(answer("unset\n").value(), std::nullopt);
  EXPECT_FALSE(answer("yes\n"));
}

}  // namespace
}  // namespace swarmctl::operations::install
