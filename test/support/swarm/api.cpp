#include "test/support/swarm/api.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "state/own_config.hpp"

namespace swarmctl::test {
namespace {

using clients::HttpResponse;

std::string PercentDecode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%' && i + 2 < text.size()) {
      std::from_chars(&text[i + 1], &text[i + 1] + 2, byte, 16);
      i += 2;
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

HttpResponse Found(std::string body) { return {.status = 200, .body = std::move(body)}; }

HttpResponse Missing(std::string_view kind, std::string_view name) {
  return ApiError(404, fmt::format("{} {} not found", kind, name));
}

// Names in the simulation need no escaping, so the objects are written as text, which is quick.
std::string NodeText(const ClusterState& view, const SimNode& node) {
  const auto& machine = node.machine;
  const auto manager =
      machine.manager
          ? fmt::format(R"(,"ManagerStatus":{{{}"Reachability":"{}","Addr":"{}:2377"}})",
                        view.leader == node.id ? R"("Leader":true,)" : "",
                        node.alive ? "reachable" : "unreachable", machine.address)
          : "";
  return fmt::format(
      R"({{"ID":"{}","Version":{{"Index":{}}},"CreatedAt":"{}","UpdatedAt":"{}","Spec":{},)"
      R"("Description":{{"Hostname":"{}","Platform":{{"Architecture":"{}","OS":"linux"}},)"
      R"("Engine":{{"EngineVersion":"{}"}},"Resources":{{"NanoCPUs":{},"MemoryBytes":{}}}}},)"
      R"("Status":{{"State":"{}","Addr":"{}"}}{}}})",
      node.id, node.version, FormatTimestamp(node.created), FormatTimestamp(node.updated),
      ToJsonText(node.spec), machine.hostname, machine.architecture, machine.engine,
      machine.nano_cpus, machine.memory, node.state, node.status_address, manager);
}

std::string ServiceText(const SimService& service) {
  auto text = fmt::format(
      R"({{"ID":"{}","Version":{{"Index":{}}},"CreatedAt":"{}","UpdatedAt":"{}","Spec":{})",
      service.id, service.version, service.created_at, service.updated_at, service.current->text);
  if (service.previous) text.append(R"(,"PreviousSpec":)").append(service.previous->text);
  if (!service.update_state.empty()) {
    text += fmt::format(R"(,"UpdateStatus":{{"State":"{}","Message":"{}"}})", service.update_state,
                        service.update_message);
  }
  return text += '}';
}

std::string TaskText(const SimService& service, const SimTask& task) {
  return fmt::format(
      R"({{"ID":"task{}","Version":{{"Index":{}}},"Spec":{},"ServiceID":"{}","Slot":{},)"
      R"("NodeID":"{}","Status":{{"Timestamp":"{}","State":"{}","Err":"{}",)"
      R"("ContainerStatus":{{"ContainerID":"{:012x}"}}}},"DesiredState":"{}",)"
      R"("CreatedAt":"{}","NetworksAttachments":[{}]}})",
      task.serial, task.version, task.revision->task_text, service.id, task.slot, task.node,
      task.reported_at, Name(task.state), task.error, task.serial, Name(task.desired),
      task.created_at, task.networks);
}

class ListReply {
 public:
  explicit ListReply(const ApiRequest& request) {
    const auto filters = request.query.find("filters");
    if (filters != request.query.end()) filters_ = ParseJson(filters->second).value();
  }

  const json::object& Filter(std::string_view key) const {
    return JsonView(filters_)[key].Object();
  }
  bool Admits(std::string_view key, std::string_view value, std::string_view alias = {}) const {
    const auto& any_of = Filter(key);
    return any_of.empty() || any_of.contains(value) || any_of.contains(alias);
  }
  void Add(const std::string& item) { text_.append(text_.size() > 1 ? "," : "").append(item); }

  // A filter that is not simulated must not pass for one that matched everything.
  HttpResponse Finish(std::initializer_list<std::string_view> known) {
    for (const auto& filter : JsonView(filters_).Object()) {
      if (std::ranges::count(known, std::string_view(filter.key())) == 0) {
        throw std::logic_error("the simulation has no filter " + std::string(filter.key()));
      }
    }
    return Found(std::move(text_ += "]\n"));
  }

 private:
  json::value filters_;
  std::string text_ = "[";
};

HttpResponse ListNodes(const ClusterState& view, ListReply list) {
  for (const auto& [id, node] : view.nodes) {
    if (list.Admits("id", id) && list.Admits("role", node.machine.manager ? "manager" : "worker")) {
      list.Add(NodeText(view, node));
    }
  }
  return list.Finish({"id", "role"});
}

HttpResponse ListServices(const ClusterState& view, ListReply list) {
  for (const auto& [id, service] : view.services) {
    if (list.Admits("id", id)) list.Add(ServiceText(service));
  }
  return list.Finish({"id"});
}

HttpResponse ListTasks(const ClusterState& view, ListReply list) {
  for (const auto& named : list.Filter("service")) {
    if (view.Service(named.key()) == nullptr) return Missing("service", named.key());
  }
  for (const auto& named : list.Filter("node")) {
    if (view.Node(named.key()) == nullptr) return Missing("node", named.key());
  }
  for (const auto& [id, service] : view.services) {
    if (!list.Admits("service", id, service.name)) continue;
    for (const auto& [serial, task] : service.tasks) {
      if (list.Admits("node", task.node)) list.Add(TaskText(service, task));
    }
  }
  return list.Finish({"service", "node"});
}

HttpResponse ListConfigs(const ClusterState& view, ListReply list) {
  for (const auto& [name, config] : view.configs) {
    const auto has = [labels = JsonView(config.spec)["Labels"]](const auto& label) {
      return !!labels[label.key()];
    };
    if (std::ranges::all_of(list.Filter("label"), has))
      list.Add(ToJsonText(ConfigDocument(config)));
  }
  return list.Finish({"label"});
}

// An image's name says what the manager knows of it. Any other is there, and declares nothing.
HttpResponse InspectImage(std::string_view name) {
  if (name.starts_with("unseen")) return Missing("image", name);
  json::object config;
  if (name.starts_with("declares-volume")) config["Volumes"] = {{"/data", json::object()}};
  if (name.starts_with("declares-health-check"))
    config["Healthcheck"] = {{"Test", json::array{"CMD", "true"}}};
  return Found(ToJsonText(json::object{{"Config", config}}));
}

HttpResponse ListImages(const ClusterState& view, ListReply list) {
  for (const auto& [id, service] : view.services) {
    const auto name = service.current->Task()["ContainerSpec"]["Image"].Text();
    if (InspectImage(name).Ok()) list.Add(fmt::format(R"({{"RepoTags":["{}"]}})", name));
  }
  return list.Finish({});
}

HttpResponse OutOfSequence() {
  return ApiError(500, "rpc error: code = Unknown desc = update out of sequence");
}

HttpResponse WriteConfig(SimSwarm& swarm, const ApiRequest& request, const json::object& spec) {
  const auto& configs = swarm.State().configs;
  if (request.id == "create") {
    const auto name = JsonView(spec)["Name"].String();
    if (configs.contains(name)) return ApiError(409, "config already exists");
    swarm.PutConfig(spec);
    return {.status = 201, .body = fmt::format(R"({{"ID":"{}"}})", name)};
  }
  const auto config = configs.find(request.id);
  if (config == configs.end()) return Missing("config", request.id);
  if (request.method == "DELETE") {
    swarm.RemoveConfig(request.id);
    return Found("");
  }
  if (ParseInteger(request.query.at("version")) != config->second.version) return OutOfSequence();
  swarm.PutConfig(spec);
  return Found("");
}

HttpResponse WriteService(SimSwarm& swarm, Sender sender, const ApiRequest& request,
                          json::object spec) {
  if (request.id == "create") {
    const auto id = swarm.Create(std::move(spec), std::move(sender));
    return {.status = 201, .body = fmt::format(R"({{"ID":"{}"}})", id)};
  }
  const auto* service = swarm.State().Service(request.id);
  if (service == nullptr) return Missing("service", request.id);
  if (request.method == "DELETE") {
    swarm.RemoveService(request.id);
    return Found("");
  }
  if (ParseInteger(request.query.at("version")) != service->version) return OutOfSequence();
  if (request.query.contains("rollback")) {
    swarm.Rollback(request.id);
  } else {
    swarm.EditService(
        request.id, [&](json::object& live) { live = std::move(spec); }, std::move(sender));
  }
  return Found(R"({"Warnings":null})");
}

}  // namespace

ApiRequest::ApiRequest(const clients::HttpRequest& request)
    : method(request.method), body(request.body) {
  std::string_view target = request.url;
  target.remove_prefix(target.find('/', target.find("//") + 2));
  if (target.starts_with("/v1.")) target.remove_prefix(target.find('/', 1));
  const auto mark = target.find('?');
  path = target.substr(0, mark);
  auto parts = Split(path, '/');
  parts.resize(4);
  kind = parts[1];
  id = PercentDecode(parts[2]);
  verb = parts[3];
  if (mark != std::string_view::npos) {
    for (const auto parameter : Split(target.substr(mark + 1), '&')) {
      const auto sides = Split(parameter, '=');
      query[PercentDecode(sides.front())] = PercentDecode(sides.back());
    }
  }
  for (const auto& [name, value] : request.headers) {
    if (name == "X-Registry-Auth") credential = value;
  }
}

bool ApiRequest::IsReport() const {
  const auto names = [&](std::string_view name) {
    return id.starts_with(name) || body.starts_with(fmt::format(R"({{"Name":"{})", name));
  };
  return kind == "configs" && (names(state::kStatusConfig) || names(state::kUsageConfig) ||
                               names(state::kDataConfig) || names(state::kEventsConfigPrefix));
}

json::object ConfigDocument(const SimConfig& config) {
  return {{"Version", {{"Index", config.version}}},
          {"CreatedAt", FormatTimestamp(config.created)},
          {"UpdatedAt", FormatTimestamp(config.updated)},
          {"Spec", config.spec}};
}

HttpResponse ApiError(int status, std::string_view message) {
  return {.status = status, .body = ToJsonText(json::object{{"message", message}})};
}

HttpResponse ServeRead(const ClusterState& view, const std::string& self,
                       const ApiRequest& request) {
  if (request.path == "/_ping") return {200, {{"api-version", "1.41"}}, "OK"};
  if (request.path == "/info") {
    return Found(fmt::format(
        R"({{"Swarm":{{"NodeID":"{}","LocalNodeState":"active","ControlAvailable":{}}}}})", self,
        view.Node(self)->machine.manager));
  }
  if (request.path == "/nodes") return ListNodes(view, ListReply(request));
  if (request.path == "/services") return ListServices(view, ListReply(request));
  if (request.path == "/tasks") return ListTasks(view, ListReply(request));
  if (request.path == "/configs") return ListConfigs(view, ListReply(request));
  if (request.path == "/images/json") return ListImages(view, ListReply(request));
  if (request.kind == "images") return InspectImage(request.id);
  if (request.kind == "configs") {
    const auto config = view.configs.find(request.id);
    return config == view.configs.end() ? Missing("config", request.id)
                                        : Found(ToJsonText(ConfigDocument(config->second)));
  }
  if (request.kind == "nodes") {
    const auto* node = view.Node(request.id);
    return node == nullptr ? Missing("node", request.id) : Found(NodeText(view, *node));
  }
  if (request.kind == "services") {
    const auto* service = view.Service(request.id);
    return service == nullptr ? Missing("service", request.id) : Found(ServiceText(*service));
  }
  throw std::logic_error("the simulation does not serve " + request.path);
}

HttpResponse ServeWrite(SimSwarm& swarm, const std::string& sender, const ApiRequest& request) {
  auto body = request.body.empty() ? json::object() : ParseJson(request.body).value().as_object();
  if (request.kind == "services") {
    return WriteService(swarm, {sender, request.credential}, request, std::move(body));
  }
  if (request.kind == "configs") return WriteConfig(swarm, request, body);
  if (request.kind != "nodes" || (request.verb != "update" && request.method != "DELETE")) {
    throw std::logic_error("the simulation does not serve " + request.path);
  }
  const auto* node = swarm.State().Node(request.id);
  if (node == nullptr) return Missing("node", request.id);
  if (request.method == "DELETE") {
    if (!node->Down() && !request.query.contains("force"))
      return ApiError(400, "node is not down and can't be removed");
    swarm.RemoveNode(request.id);
    return Found("");
  }
  if (ParseInteger(request.query.at("version")) != node->version) return OutOfSequence();
  swarm.EditNode(request.id, [&](json::object& spec) { spec = std::move(body); });
  return Found("");
}

std::string EventLine(const Change& change) {
  if (change.kind == Change::Kind::kTask) return {};
  return fmt::format(R"({{"Type":"{}","Action":"{}","Actor":{{"ID":"{}"}},"scope":"swarm"}})"
                     "\n",
                     change.kind == Change::Kind::kNode ? "node" : "service", change.action,
                     change.id);
}

std::string ConfigEventLine(const std::string& name) {
  return fmt::format(R"({{"Type":"config","Actor":{{"ID":"{0}","Attributes":{{"name":"{0}"}}}}}})"
                     "\n",
                     name);
}

}  // namespace swarmctl::test
