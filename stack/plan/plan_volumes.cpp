#include <fmt/core.h>

#include "base/text.hpp"
#include "stack/plan/planning.hpp"
#include "state/labels.hpp"

namespace swarmctl::stack {
namespace {

// What a node makes a volume from, the first time that a task mounts it there.
struct VolumeRecipe {
  std::string driver;
  state::Labels options;
  state::Labels labels;
};

// By name, without the external ones.
std::map<std::string, VolumeRecipe> DefinedVolumes(JsonView spec) {
  std::map<std::string, VolumeRecipe> volumes;
  for (const auto mount : spec["TaskTemplate"]["ContainerSpec"]["Mounts"].Items()) {
    const auto volume = mount["VolumeOptions"];
    if (!volume["Labels"][compose::kNamespaceLabel]) continue;
    const auto driver = volume["DriverConfig"]["Name"].String();
    volumes[mount["Source"].String()] = {driver.empty() ? "local" : driver,
                                         volume["DriverConfig"]["Options"].StringMap(),
                                         volume["Labels"].StringMap()};
  }
  return volumes;
}

}  // namespace

void CheckVolumes(Planning& planning) {
  std::map<std::string, VolumeRecipe> wanted;
  for (const auto& step : planning.plan.steps) {
    if (step.action != Action::kKeep) wanted.merge(DefinedVolumes(JsonView(step.spec)));
  }
  std::map<std::string, VolumeRecipe> made;
  // The services that are kept agree with the manifest, so the volume may be new already.
  for (const auto& step : planning.plan.steps) {
    if (step.action != Action::kKeep) continue;
    for (const auto& [name, recipe] : DefinedVolumes(JsonView(step.spec))) wanted.erase(name);
  }
  for (const auto& [name, service] : planning.cluster.services) {
    if (service.Owner() == planning.stack.name) made.merge(DefinedVolumes(service.Spec()));
  }
  for (const auto& [name, recipe] : wanted) {
    const auto before = made.find(name);
    if (before == made.end()) continue;
    if (before->second.driver == recipe.driver && before->second.options == recipe.options) {
      if (before->second.labels == recipe.labels) continue;
      planning.plan.warnings.push_back(fmt::format(
          "the volume {} keeps its old labels on each node that has it already", Quote(name)));
      continue;
    }
    const auto problem = fmt::format(
        "the driver or options of the volume {} differ, but existing volumes keep their options, "
        "so tasks would still mount the old one; give it a new `name:`, or stop its services and "
        "run `docker volume rm` on each node",
        Quote(name));
    if (planning.options.allow_stale_volumes || planning.options.restoring) {
      planning.plan.warnings.push_back(problem);
    } else {
      planning.plan.refusals.push_back(problem + "; --allow-stale-volumes goes on regardless");
    }
  }
}

}  // namespace swarmctl::stack
