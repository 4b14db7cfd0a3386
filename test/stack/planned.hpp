#pragma once

#include <gmock/gmock.h>

#include "stack/plan/output.hpp"
#include "stack/plan/plan.hpp"
#include "stack/status.hpp"
#include "test/compose/helpers.hpp"

namespace swarmctl::stack {

class Planned : public testing::Test {
 protected:
  Result<Plan> PlanFor(const std::string& text, const std::string& data = "one") {
    const auto wanted = compose::ConvertUnresolved(compose::ManifestOf({text}, {{"DATA", data}}));
    return MakePlan(wanted.value(), cluster, options, registries, fingerprints);
  }

  std::string Diff(const std::string& text, const std::string& data = "one") {
    const auto plan = PlanFor(text, data);
    return plan ? StepsAsText(Differences(*plan, options)) : plan.error().message;
  }

  // Stores each spec as it is planned; the lab tests cover what a real Swarm makes of it.
  void Store(const std::string& text, const std::string& data = "one") {
    Take(PlanFor(text, data).value());
  }

  void Take(const Plan& plan) {
    for (const auto& step : plan.steps) {
      json::object raw{{"ID", PendingId(step.kind, step.name)}, {"Spec", step.spec}};
      if (step.kind == Kind::kNetwork) {
        raw = step.spec;
        raw["Id"] = step.name;
      }
      const_cast<LiveByName&>(cluster.All(step.kind))[step.name] = {step.kind, raw};
    }
  }

  void PutNode(state::Node node) {
    cluster.stack_tasks.nodes.Put(std::make_shared<state::Node>(std::move(node)));
  }

  // A node that the test has not described is made for it.
  void PutTask(json::object task) {
    const state::NodeId node{JsonView(task)["NodeID"].String()};
    if (!node.Empty() && cluster.stack_tasks.nodes.Find(node) == nullptr) PutNode({.id = node});
    EXPECT_TRUE(cluster.stack_tasks.Add(std::move(task)));
  }

  StackStatus Status() const { return JudgeStacks({"demo"}, cluster, false).at(0); }

  json::object& LiveSpec() { return ObjectAt(cluster.services.at("demo_web").raw, "Spec"); }
  json::object& LiveTask() { return ObjectAt(LiveSpec(), "TaskTemplate"); }

  Cluster cluster{.api_version = "1.50"};
  PlanOptions options{.resolve_image = ResolveImage::kNever};
  Registries registries{.auth = [](const std::string&) { return std::string(); }};
  Fingerprints fingerprints;
};

}  // namespace swarmctl::stack
