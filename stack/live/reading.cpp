#include "stack/live/reading.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/convert.hpp"
#include "stack/data/edits.hpp"
#include "stack/data/local_data.hpp"

namespace swarmctl::stack {
namespace {

Result<json::object> KeepWhole(JsonView item) { return std::move(item.Copy().as_object()); }

// The previous spec is half of a service's size. It matters only to a write, and to reading a label
// of ours.
Result<json::object> KeepForReading(JsonView service) {
  if (HasMoveOrMarker(service["Spec"]) || HasMoveOrMarker(service["PreviousSpec"]))
    return KeepWhole(service);
  json::object kept;
  for (const auto& field : service.Object()) {
    if (field.key() != "PreviousSpec") kept[field.key()] = field.value();
  }
  return kept;
}

template <class T>
Result<std::vector<T>> ListObjects(BlockingEngine& engine, std::string path, std::string_view stack,
                                   Result<T> (*keep)(JsonView)) {
  clients::Pairs query;
  if (!stack.empty()) {
    query = {clients::Filter("label", {fmt::format("{}={}", compose::kNamespaceLabel, stack)})};
  }
  auto objects = engine.ListDecoded(path, keep, std::move(query));
  if (objects) return objects;
  return Error{fmt::format("cannot read {} from {}: {}", path.substr(1), Printable(engine.Name()),
                           objects.error().message),
               objects.error().kind};
}

// Services on "host" or "bridge" refer to a stand-in that no list shows.
void NameHiddenNetworks(BlockingEngine& engine, std::string_view stack, Cluster& cluster) {
  for (const auto& [name, service] : cluster.services) {
    if (service.Owner().empty() || (!stack.empty() && service.Owner() != stack)) continue;
    for (const auto attachment : service.Spec()["TaskTemplate"]["Networks"].Items()) {
      const auto id = attachment["Target"].String();
      if (cluster.network_names.contains(id)) continue;
      const auto network = CallWithRetries(engine, {.path = PathOf(Kind::kNetwork, id)});
      cluster.network_names[id] = network ? JsonView(*network)["Name"].String() : id;
    }
  }
}

void ReadImages(BlockingEngine& engine, std::string_view stack, KnownImages& images,
                Cluster& cluster) {
  for (const auto& [name, service] : cluster.services) {
    if (service.Owner() != stack) continue;
    const auto image = service.Spec()["TaskTemplate"]["ContainerSpec"]["Image"].String();
    const auto [known, fresh] = images.try_emplace(image);
    if (fresh) {
      const auto reply =
          CallWithRetries(engine, {.path = "/images/" + clients::PercentEncode(image) + "/json"});
      if (reply) known->second = state::DecodeImageFacts(JsonView(*reply));
    }
    if (known->second) cluster.images[image] = *known->second;
  }
}

Result<LiveByName> ListByName(BlockingEngine& engine, Kind kind, std::string_view stack,
                              Result<json::object> (*keep)(JsonView)) {
  auto objects = ListObjects(engine, PathOf(kind), stack, keep);
  if (!objects) return objects.error();
  LiveByName all;
  for (auto& object : *objects) {
    Live live{kind, std::move(object)};
    const auto name = live.Name();
    if (!all.contains(name) || live.Spec()["Scope"].Text() == "swarm") all[name] = std::move(live);
  }
  return all;
}

// The stack's own services whole, and the others as far as they are read.
Result<LiveByName> ListServices(BlockingEngine& engine, std::string_view stack, Reach reach) {
  auto all = reach == Reach::kOwnServices ? LiveByName()
                                          : ListByName(engine, Kind::kService, {}, KeepForReading);
  if (!all || stack.empty()) return all;
  auto own = List(engine, Kind::kService, stack);
  if (!own) return own;
  std::erase_if(*all, [&](const auto& entry) {
    return entry.second.Owner() == stack || own->contains(entry.first);
  });
  all->merge(*own);
  return all;
}

}  // namespace

Result<LiveByName> List(BlockingEngine& engine, Kind kind, std::string_view stack) {
  return ListByName(engine, kind, stack, KeepWhole);
}

Result<StackTasks> ReadTasks(BlockingEngine& engine, std::string_view stack) {
  auto tasks = ListObjects(engine, "/tasks", stack, KeepWhole);
  if (!tasks) return tasks.error();
  auto nodes = ListObjects(engine, "/nodes", {}, state::DecodeNode);
  if (!nodes) return nodes.error();
  StackTasks stack_tasks{.read_at = engine.WallNow()};
  for (auto& task : *tasks) {
    if (const auto added = stack_tasks.Add(std::move(task)); !added) return added.error();
  }
  for (auto& node : *nodes)
    stack_tasks.nodes.Put(std::make_shared<const state::Node>(std::move(node)));
  return stack_tasks;
}

Result<Cluster> ReadCluster(BlockingEngine& engine, std::string_view stack, Reach reach) {
  const auto version = engine.Negotiate();
  if (!version) {
    return Error{
        fmt::format("cannot reach {}: {}", Printable(engine.Name()), version.error().message)};
  }
  Cluster cluster{.api_version = fmt::format("{}.{}", version->major, version->minor)};
  for (const auto& [kind, all] : {std::pair{Kind::kService, &cluster.services},
                                  {Kind::kNetwork, &cluster.networks},
                                  {Kind::kSecret, &cluster.secrets},
                                  {Kind::kConfig, &cluster.configs}}) {
    auto listed = kind == Kind::kService ? ListServices(engine, stack, reach) : List(engine, kind);
    if (!listed) return listed.error();
    *all = std::move(*listed);
  }
  for (const auto& [name, network] : cluster.networks) cluster.network_names[network.Id()] = name;
  NameHiddenNetworks(engine, stack, cluster);
  auto stack_tasks = ReadTasks(engine, stack);
  if (!stack_tasks) return stack_tasks.error();
  cluster.stack_tasks = std::move(*stack_tasks);
  return cluster;
}

Result<Cluster> ReadClusterFor(BlockingEngine& engine, const compose::UnresolvedStack& stack,
                               KnownImages& images) {
  auto cluster = ReadCluster(engine, stack.name);
  if (!cluster) return cluster;
  ReadImages(engine, stack.name, images, *cluster);
  std::set<std::string> wanted;
  for (const auto& service : stack.services) wanted.merge(DataNames(JsonView(service.spec)));
  std::set<std::string> sharing;
  for (const auto& [name, service] : cluster->services) {
    const auto shared = [&](const std::string& data) { return wanted.contains(data); };
    if (service.Owner() != stack.name && std::ranges::any_of(DataNames(service.Spec()), shared)) {
      sharing.insert(service.Id());
    }
  }
  if (sharing.empty()) return cluster;
  // A filter would fail the request if one of those services has just been removed.
  auto tasks = engine.ListDecoded("/tasks", state::DecodeTask);
  if (!tasks) return tasks.error();
  std::erase_if(*tasks, [&](const auto& task) { return !sharing.contains(task.service.text); });
  cluster->other_tasks = std::move(*tasks);
  return cluster;
}

}  // namespace swarmctl::stack
