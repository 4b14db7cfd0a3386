// What a drain does with the services of public stack files, which have no label of ours.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <cstdlib>
#include <filesystem>

#include "base/file.hpp"
#include "planning/drain/obstacles.hpp"
#include "test/planning/sketch.hpp"

namespace swarmctl::planning {
namespace {

namespace fs = std::filesystem;

// The replicated services that Docker's CLI made of them. Their constraints, ports and reservations
// are set aside, so that nothing but our own choice keeps one on its node.
std::vector<state::Service> PublicServices(const fs::path& folder) {
  std::vector<state::Service> services;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().filename() != "expected.json") continue;
    const auto stack = ParseJson(ReadFile(entry.path(), 8 << 20).value()).value();
    for (const auto& spec : JsonView(stack)["services"].Array()) {
      const json::value document{{"ID", "service"}, {"Spec", spec}};
      auto service = state::DecodeService(JsonView(document)).value();
      if (service.mode != state::Mode::kReplicated) continue;
      // The Engine fills in the count where a file has none.
      if (!JsonView(spec)["Mode"]["Replicated"]["Replicas"]) service.replicas = 1;
      service.name =
          fmt::format("{}/{}", entry.path().parent_path().filename().string(), service.name);
      service.needs = {};
      service.host_ports.clear();
      service.reservation = {};
      service.most_per_node.reset();
      if (service.replicas > 0) services.push_back(std::move(service));
    }
  }
  return services;
}

// Each service is planned alone, so that the refusal of one cannot hide the loss of another.
std::string FateOf(const state::Service& service, const DrainOptions& options) {
  test::Sketch cluster(2);
  cluster.Add(service.id.text, {static_cast<int>(service.replicas)}) = service;
  const std::set<state::NodeId> leaving{{"w1"}};
  const auto drain = PlanDrain(cluster.Snap(), leaving, OperatorsPolicy(options, {}));
  if (!ObstaclesTo(drain, cluster.Snap(), leaving, options).empty()) return "refused";
  if (service.mounts.empty()) return "has no data";
  return drain.steps.at(service.id).method == DrainMethod::kKeep ? "kept" : "parted";
}

TEST(PublicDrains, PartNoServiceFromItsData) {
  const char* given = std::getenv("SWARMCTL_STACK_CASES");
  const fs::path folder = given != nullptr ? given : "../shared/stack-cases";
  if (!fs::exists(folder)) GTEST_SKIP() << "no public stack cases in " << folder;
  std::map<std::string, int> counts;
  for (const auto& service : PublicServices(folder)) {
    const auto fate = FateOf(service, {});
    EXPECT_NE(fate, "parted") << service.name;
    ++counts[fmt::format("{}: {}", service.replicas == 1 ? "one replica" : "several", fate)];
    if (service.mounts.empty()) continue;
    EXPECT_EQ(FateOf(service, {.local_data = state::LocalData::kMove}), "parted") << service.name;
  }
  for (const auto& [what, count] : counts) fmt::print("{:5} {}\n", count, what);
  EXPECT_GT(counts["one replica: kept"], 10 * counts["one replica: refused"]);
}

}  // namespace
}  // namespace swarmctl::planning
