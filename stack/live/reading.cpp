#include "stack/live/reading.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/convert.hpp"
#include "stack/data/local_data.hpp"

namespace swarmctl::stack {
namespace {

Result<json::object> KeepWhole(JsonView item) { return std::move(item.Copy().as_object()); }

}  // namespace

BlockingEngine::BlockingEngine(const clients::DockerHost& host)
    : name_(host.name),
      transport_(loop_, host.connection),
      engine_(loop_, transport_, host.base_url) {}

Result<json::value> BlockingEngine::Call(clients::EngineCall call) {
  call.timeout = kCallTimeout;
  return loop_.Await<json::value>(
      [&](auto stop, auto then) { engine_.Call(std::move(call), stop, then); });
}

Result<std::string> BlockingEngine::CallRaw(clients::EngineCall call) {
  auto response = loop_.Await<clients::HttpResponse>(
      [&](auto stop, auto then) { engine_.CallRaw(std::move(call), stop, then); });
  if (!response) return response.error();
  return std::move(response->body);
}

Result<json::value> BlockingEngine::UpdateService(const std::string& id, state::Version version,
                                                  json::object spec, clients::Pairs headers) {
  return loop_.Await<json::value>([&](auto stop, auto then) {
    engine_.UpdateService({id}, version, std::move(spec), stop, then,
                          {.headers = std::move(headers), .timeout = kCallTimeout});
  });
}

Result<std::vector<json::object>> BlockingEngine::ListObjects(std::string path,
                                                              std::string_view stack) {
  clients::Pairs query;
  if (!stack.empty()) {
    query = {clients::Filter("label", {fmt::format("{}={}", compose::kNamespaceLabel, stack)})};
  }
  auto objects = ListDecoded(path, KeepWhole, std::move(query));
  if (objects) return objects;
  return Error{fmt::format("cannot read {} from {}: {}", path.substr(1), Printable(name_),
                           objects.error().message),
               objects.error().kind};
}

Result<LiveByName> BlockingEngine::List(Kind kind, std::string_view stack) {
  auto objects = ListObjects(PathOf(kind), stack);
  if (!objects) return objects.error();
  LiveByName all;
  for (auto& object : *objects) {
    Live live{kind, std::move(object)};
    const auto name = live.Name();
    if (!all.contains(name) || live.Spec()["Scope"].Text() == "swarm") all[name] = std::move(live);
  }
  return all;
}

Result<StackTasks> BlockingEngine::ReadTasks(std::string_view stack) {
  auto tasks = ListObjects("/tasks", stack);
  if (!tasks) return tasks.error();
  const auto nodes = ListObjects("/nodes", {});
  if (!nodes) return nodes.error();
  StackTasks stack_tasks{.read_at = WallNow()};
  for (auto& task : *tasks) {
    auto& siblings = stack_tasks.by_service[JsonView(task)["ServiceID"].String()];
    siblings.push_back(std::move(task));
  }
  for (const auto& node : *nodes) {
    const JsonView view(node);
    if (auto decoded = state::DecodeNode(view)) stack_tasks.nodes.push_back(std::move(*decoded));
    if (view["Status"]["State"].Text() == "down")
      stack_tasks.down_nodes.insert(view["ID"].String());
  }
  return stack_tasks;
}

// Services on "host" or "bridge" refer to a stand-in that no list shows.
void BlockingEngine::NameHiddenNetworks(std::string_view stack, Cluster& cluster) {
  for (const auto& [name, service] : cluster.services) {
    if (service.Owner().empty() || (!stack.empty() && service.Owner() != stack)) continue;
    for (const auto attachment : service.Spec()["TaskTemplate"]["Networks"].Items()) {
      const auto id = attachment["Target"].String();
      if (cluster.network_names.contains(id)) continue;
      const auto network = Call({.path = PathOf(Kind::kNetwork, id)});
      cluster.network_names[id] = network ? JsonView(*network)["Name"].String() : id;
    }
  }
}

Result<Cluster> BlockingEngine::ReadCluster(std::string_view stack) {
  const auto version = loop_.Await<clients::ApiVersion>(
      [&](auto stop, auto then) { engine_.Negotiate(stop, then); });
  if (!version) {
    return Error{fmt::format("cannot reach {}: {}", Printable(name_), version.error().message)};
  }
  Cluster cluster{.api_version = fmt::format("{}.{}", version->major, version->minor)};
  for (const auto& [kind, all] : {std::pair{Kind::kService, &cluster.services},
                                  {Kind::kNetwork, &cluster.networks},
                                  {Kind::kSecret, &cluster.secrets},
                                  {Kind::kConfig, &cluster.configs}}) {
    auto listed = List(kind);
    if (!listed) return listed.error();
    *all = std::move(*listed);
  }
  for (const auto& [name, network] : cluster.networks) cluster.network_names[network.Id()] = name;
  NameHiddenNetworks(stack, cluster);
  auto stack_tasks = ReadTasks(stack);
  if (!stack_tasks) return stack_tasks.error();
  cluster.stack_tasks = std::move(*stack_tasks);
  return cluster;
}

void BlockingEngine::ReadImages(std::string_view stack, Cluster& cluster) {
  for (const auto& [name, service] : cluster.services) {
    if (service.Owner() != stack) continue;
    const auto image = service.Spec()["TaskTemplate"]["ContainerSpec"]["Image"].String();
    const auto [known, fresh] = images_.try_emplace(image);
    if (fresh) {
      const auto reply = Call({.path = "/images/" + clients::PercentEncode(image) + "/json"});
      if (reply) known->second = state::DecodeImageFacts(JsonView(*reply));
    }
    if (known->second) cluster.images[image] = *known->second;
  }
}

Result<Cluster> BlockingEngine::ReadClusterFor(const compose::UnresolvedStack& stack) {
  auto cluster = ReadCluster(stack.name);
  if (!cluster) return cluster;
  ReadImages(stack.name, *cluster);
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
  auto tasks = ListDecoded("/tasks", state::DecodeTask);
  if (!tasks) return tasks.error();
  std::erase_if(*tasks, [&](const auto& task) { return !sharing.contains(task.service.text); });
  cluster->other_tasks = std::move(*tasks);
  return cluster;
}

void BlockingEngine::Pause(Duration time) {
  const Scope scope;
  bool over = false;
  loop_.After(time, scope.Token(), [&over] { over = true; });
  loop_.RunUntil([&over] { return over; });
}

}  // namespace swarmctl::stack
