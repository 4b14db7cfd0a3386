#include "stack/live/reading.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/convert.hpp"
#include "stack/data/local_data.hpp"

namespace swarmctl::stack {
namespace {

Result<json::object> KeepWhole(JsonView item) { return std::move(item.Copy().as_object()); }

Result<std::vector<json::object>> ListObjects(BlockingEngine& engine, std::string path,
                                              std::string_view stack) {
  clients::Pairs query;
  if (!stack.empty()) {
    query = {clients::Filter("label", {fmt::format("{}={}", compose::kNamespaceLabel, stack)})};
  }
  auto objects = engine.ListDecoded(path, KeepWhole, std::move(query));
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

}  // namespace

Result<LiveByName> List(BlockingEngine& engine, Kind kind, std::string_view stack) {
  auto objects = ListObjects(engine, PathOf(kind), stack);
  if (!objects) return objects.error();
  LiveByName all;
  for (auto& object : *objects) {
    Live live{kind, std::move(object)};
    const auto name = live.Name();
    if (!all.contains(name) || live.Spec()["Scope"].Text() == "swarm") all[name] = std::move(live);
  }
  return all;
}

Result<StackTasks> ReadTasks(BlockingEngine& engine, std::string_view stack) {
  auto tasks = ListObjects(engine, "/tasks", stack);
  if (!tasks) return tasks.error();
  const auto nodes = ListObjects(engine, "/nodes", {});
  if (!nodes) return nodes.error();
  StackTasks stack_tasks{.read_at = engine.WallNow()};
  for (auto& task : *tasks) {
    if (const auto added = stack_tasks.Add(std::move(task)); !added) return added.error();
  }
  for (const auto& raw : *nodes) {
    auto node = state::DecodeNode(JsonView(raw));
    if (!node) return node.error();
    stack_tasks.nodes.Put(std::make_shared<const state::Node>(std::move(*node)));
  }
  return stack_tasks;
}

Result<Cluster> ReadCluster(BlockingEngine& engine, std::string_view stack) {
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
    auto listed = List(engine, kind);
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
