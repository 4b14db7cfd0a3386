#include "test/support/swarm/objects.hpp"

#include <tuple>

#include "base/text.hpp"
#include "test/support/swarm/replies.hpp"

namespace swarmctl::test {
namespace {

std::string_view Singular(std::string_view kind) { return kind.substr(0, kind.size() - 1); }

// A network is given without a Spec around it, and a secret without its data.
std::string ObjectText(Shelf shelf, const SimConfig& object) {
  if (shelf == &ClusterState::networks) {
    auto network = object.spec;
    network.erase("CheckDuplicate");
    network["Id"] = object.id;
    network["Scope"] = "swarm";
    ObjectAt(network, "IPAM").emplace("Driver", "default");
    ObjectAt(network, "Options")["com.docker.network.driver.overlay.vxlanid_list"] = "4097";
    return ToJsonText(network);
  }
  auto document = ConfigDocument(object);
  if (shelf == &ClusterState::secrets) ObjectAt(document, "Spec").erase("Data");
  return ToJsonText(document);
}

// What a service's spec refers to on the shelf.
std::vector<std::string> ReferencesOf(JsonView spec, Shelf shelf) {
  const auto task = spec["TaskTemplate"];
  auto [uses, key] = std::pair(task["Networks"], "Target");
  if (shelf == &ClusterState::secrets)
    std::tie(uses, key) = std::pair(task["ContainerSpec"]["Secrets"], "SecretID");
  if (shelf == &ClusterState::configs)
    std::tie(uses, key) = std::pair(task["ContainerSpec"]["Configs"], "ConfigID");
  std::vector<std::string> ids;
  for (const auto use : uses.Items()) ids.push_back(use[key].String());
  return ids;
}

bool RefersTo(const SimService& service, Shelf shelf, const std::string& id) {
  return std::ranges::count(ReferencesOf(service.current->View(), shelf), id) > 0;
}

}  // namespace

Shelf ShelfOf(std::string_view kind) {
  if (kind == "configs") return &ClusterState::configs;
  if (kind == "secrets") return &ClusterState::secrets;
  return kind == "networks" ? &ClusterState::networks : nullptr;
}

const SimConfig* FindObject(const ClusterState& view, Shelf shelf, std::string_view name) {
  for (const auto& [own_name, object] : view.*shelf) {
    if (own_name == name || object.id == name) return &object;
  }
  return nullptr;
}

clients::HttpResponse ReadObjects(const ClusterState& view, const ApiRequest& request) {
  const auto shelf = ShelfOf(request.kind);
  if (!request.id.empty()) {
    const auto* object = FindObject(view, shelf, request.id);
    if (object == nullptr) return Missing(Singular(request.kind), request.id);
    return Found(ObjectText(shelf, *object));
  }
  ListReply list(request);
  for (const auto& [name, object] : view.*shelf) {
    if (list.AdmitsLabelsOf(JsonView(object.spec))) list.Add(ObjectText(shelf, object));
  }
  return list.Finish({"label"});
}

clients::HttpResponse WriteObject(SimSwarm& swarm, const ApiRequest& request,
                                  const json::object& spec) {
  const auto shelf = ShelfOf(request.kind);
  const auto kind = Singular(request.kind);
  if (request.id == "create") {
    if (!(swarm.State().*shelf).contains(JsonView(spec)["Name"].Text())) {
      return Created(swarm.Put(shelf, spec));
    }
    return ApiError(409, fmt::format("{} already exists", kind));
  }
  const auto* object = FindObject(swarm.State(), shelf, request.id);
  if (object == nullptr) return Missing(kind, request.id);
  if (request.method != "DELETE") {
    if (ParseInteger(request.query.at("version")) != object->version) return OutOfSequence();
    swarm.Put(shelf, spec);
    return Found("");
  }
  for (const auto& [id, service] : swarm.State().services) {
    if (!RefersTo(service, shelf, object->id)) continue;
    return ApiError(400, fmt::format("{} {} is in use by service {}", kind, object->id, id));
  }
  swarm.Remove(shelf, JsonView(object->spec)["Name"].String());
  return Found("");
}

std::optional<clients::HttpResponse> ResolveReferences(const ClusterState& view,
                                                       const SimService* service,
                                                       json::object& spec) {
  for (const std::string_view kind : {"networks", "secrets", "configs"}) {
    const auto shelf = ShelfOf(kind);
    for (const auto& name : ReferencesOf(JsonView(spec), shelf)) {
      if (service != nullptr && RefersTo(*service, shelf, name)) continue;
      if (FindObject(view, shelf, name) != nullptr) continue;
      return ApiError(kind == "networks" ? 404 : 400,
                      fmt::format("{} {} not found", Singular(kind), name));
    }
  }
  if (JsonView(spec)["TaskTemplate"]["Networks"].Array().empty()) return std::nullopt;
  for (auto& use : ObjectAt(spec, "TaskTemplate")["Networks"].get_array()) {
    const auto* network = FindObject(view, &ClusterState::networks, JsonView(use)["Target"].Text());
    if (network != nullptr) use.as_object()["Target"] = network->id;
  }
  return std::nullopt;
}

}  // namespace swarmctl::test
