#include "operations/install/local_data.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <istream>
#include <ostream>

#include "base/text.hpp"
#include "operations/install/installed.hpp"
#include "planning/model/keeping.hpp"
#include "stack/apply/run.hpp"

namespace swarmctl::operations::install {
namespace {

// The settings have been checked.
state::DataRules DataRulesOf(const Settings& settings) {
  state::DataRules rules;
  if (const auto choice = settings.find(kLocalDataSetting); choice != settings.end())
    rules.choice = state::ParseLocalData(choice->second).value();
  if (const auto paths = settings.find(kSharedPathsSetting); paths != settings.end())
    rules.shared_paths = state::ParseSharedPaths(paths->second).value();
  return rules;
}

std::optional<state::ImageFacts> ReadImageOnAnyManager(const Managers& managers,
                                                       const std::string& name) {
  for (const auto& manager : managers.reached) {
    const auto image =
        manager.engine->Call({.path = "/images/" + clients::PercentEncode(name) + "/json"});
    if (image) return state::DecodeImageFacts(JsonView(*image));
  }
  return std::nullopt;
}

}  // namespace

bool HasOldDataDefaults(const stack::Cluster& cluster) {
  const auto* service = cluster.Find(stack::Kind::kService, kService);
  if (service == nullptr) return false;
  const auto entries = service->Spec()["TaskTemplate"]["ContainerSpec"]["Env"].Strings();
  const auto lists = [&](std::string_view name) {
    return std::ranges::any_of(entries, [&](auto& entry) { return Split(entry, '=')[0] == name; });
  };
  return !lists(kLocalDataSetting) || !lists(kSharedPathsSetting);
}

Result<state::Store> ReadAsController(const stack::Cluster& cluster, const Managers& managers,
                                      const Settings& settings) {
  auto nodes = ReadNodes(managers.Swarm());
  if (!nodes) return nodes.error();
  std::vector<state::Service> services;
  std::set<std::string> asked;
  const auto images = std::make_shared<state::Images>();
  for (const auto& [name, live] : cluster.services) {
    auto service = state::DecodeService(JsonView(live.raw));
    if (!service) return service.error();
    const auto& image = service->image.name;
    if (!image.empty() && asked.insert(image).second) {
      if (auto facts = ReadImageOnAnyManager(managers, image)) (*images)[image] = std::move(*facts);
    }
    services.push_back(std::move(*service));
  }
  state::Store store(std::move(*nodes), std::move(services), {}, DataRulesOf(settings));
  store.SetImages(images);
  return store;
}

ChangedTreatment FindChangedTreatment(const state::Store& store) {
  ChangedTreatment changed;
  for (const auto& [id, workload] : store.Workloads()) {
    const auto& service = workload->service;
    // The others never left their nodes.
    if (service.mode != state::Mode::kReplicated || planning::TiedToItsNodes(service, store))
      continue;
    const auto choice = planning::ChooseLocalData(service, {});
    if (choice == state::LocalData::kMove) continue;
    (choice ? changed.pinned : changed.undecided)
        .push_back(fmt::format("{} has the {}", Quote(service.name), service.local_data));
  }
  std::ranges::sort(changed.undecided);
  std::ranges::sort(changed.pinned);
  return changed;
}

Error UndecidedRefusal(const std::vector<std::string>& undecided) {
  std::vector<std::string> lines{
      "the installed controller lets a drain start a service elsewhere without its local data. "
      "This "
      "version makes it wait for its node, and nobody has decided that for these services:"};
  for (const auto& service : undecided) lines.push_back("  " + service);
  lines.insert(
      lines.end(),
      {"nothing was changed. Cover each in one of these ways, and install again:",
       "  storage that every node has, such as NFS or Gluster: --set "
       "SWARMCTL_SHARED_PATHS=PATH,...",
       "  one service: docker service update --label-add swarmctl.local-data=keep (or move) "
       "SERVICE, and the same label in its stack file",
       "  all the rest: --set SWARMCTL_LOCAL_DATA=keep, or =move to lose the data in a drain as "
       "before"});
  return stack::AllErrors(lines).error();
}

Result<std::optional<state::LocalData>> AskForLocalData(std::istream& in, std::ostream& out) {
  out << "A local volume does not follow a task to another node. What should a service that has "
         "one\n"
         "do while its node is away? A label on the service comes first.\n"
         "  keep   Wait for the node, even if it has died.\n"
         "  copy   As keep, but a drain moves it together with its data.\n"
         "  move   Start on another node, without the data.\n"
         "  unset  Decide later. A drain asks, and swarmctl moves no such service by itself, but\n"
         "         Swarm starts it without its data if the node dies.\n";
  for (std::string line;;) {
    out << kLocalDataSetting << " [keep/copy/move/UNSET] " << std::flush;
    if (!std::getline(in, line)) return Error{"cancelled; nothing was changed"};
    if (Trim(line).empty() || EqualsIgnoringCase(Trim(line), "unset"))
      return std::optional<state::LocalData>();
    if (const auto choice = state::ParseLocalData(line)) return std::optional(*choice);
  }
}

}  // namespace swarmctl::operations::install
