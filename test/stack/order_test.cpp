#include "stack/apply/gate.hpp"
#include "test/stack/planned.hpp"

namespace swarmctl::stack {
namespace {

using compose::Dependency;

class Ordered : public Planned {
 protected:
  std::string OrderOf(const std::string& services) {
    const auto plan = PlanFor("x-a: &a {image: a}\nservices: " + services).value();
    std::string order;
    for (const auto& step : plan.steps) {
      if (step.kind == Kind::kService) order += step.name.back();
    }
    return order;
  }
};

TEST_F(Ordered, ACycleCostsAnEntryThatOnlyOrders) {
  EXPECT_EQ(OrderOf("{a: {<<: *a, depends_on: [b]},"
                    " b: {<<: *a, depends_on: {a: {condition: service_healthy}}}}"),
            "ab");
}

TEST_F(Ordered, APortIsGivenUpBeforeItIsTakenWhateverDependsOnSays) {
  Store("services: {b: {image: a, ports: ['80:80']}}");
  EXPECT_EQ(OrderOf("{a: {<<: *a, ports: ['80:80']}, b: {<<: *a, depends_on: [a]}}"), "ba");
}

TEST(Gates, FollowTheConditionAndWhetherItIsRequired) {
  const auto gate = [](Dependency::Condition condition, bool required,
                       const ProgressByName& progress) {
    return GateOf({.after = {{"db", condition, required}}}, progress).state;
  };
  EXPECT_EQ(gate(Dependency::kStarted, true, {}), Gate::kWaiting);
  EXPECT_EQ(gate(Dependency::kStarted, true, {{"db", Progress::kBegun}}), Gate::kOpen);
  for (const auto waits : {Dependency::kHealthy, Dependency::kCompleted}) {
    EXPECT_EQ(gate(waits, false, {{"db", Progress::kBegun}}), Gate::kWaiting);
    EXPECT_EQ(gate(waits, true, {{"db", Progress::kConverged}}), Gate::kOpen);
    EXPECT_EQ(gate(waits, true, {{"db", Progress::kFailed}}), Gate::kShut);
    EXPECT_EQ(gate(waits, false, {{"db", Progress::kFailed}}), Gate::kOpen);
  }
}

}  // namespace
}  // namespace swarmctl::stack
