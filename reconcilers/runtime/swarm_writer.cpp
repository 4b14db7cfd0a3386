#include "reconcilers/runtime/swarm_writer.hpp"

#include <fmt/core.h>

#include "clients/base64.hpp"
#include "clients/own_configs.hpp"

namespace swarmctl::reconcilers {

namespace {

Callback<json::value> Tolerating(ErrorKind kind, Callback<void> then) {
  return [kind, then = std::move(then)](const Result<json::value>& reply) {
    then(!reply && reply.error().kind == kind ? Result<void>() : WithoutValue(reply));
  };
}

}  // namespace

Result<void> SwarmWriter::MayWrite() const {
  if (gate_.Leads()) return {};
  return Error{"the lease on leadership has run out"};
}

void SwarmWriter::WriteService(const state::Service& service, json::object spec,
                               std::stop_token stop, Callback<void> then) {
  if (const auto allowed = MayWrite(); !allowed) return then(allowed);
  engine_.UpdateService(service.id, service.version, std::move(spec), std::move(stop),
                        [then = std::move(then)](const auto& reply) { then(WithoutValue(reply)); });
}

void SwarmWriter::SaveSpec(const state::SavedSpecId& id, json::object spec, std::stop_token stop,
                           Callback<void> then) {
  Create("configs",
         {{"Name", ConfigName(id)},
          {"Labels", ConfigLabels(id)},
          {"Data", clients::EncodeBase64(SealSpec(id, std::move(spec)))}},
         std::move(stop), std::move(then));
}

void SwarmWriter::Create(std::string_view kind, json::object spec, std::stop_token stop,
                         Callback<void> then) {
  if (const auto allowed = MayWrite(); !allowed) return then(allowed);
  engine_.Call({.method = "POST", .path = fmt::format("/{}/create", kind), .body = std::move(spec)},
               std::move(stop), Tolerating(ErrorKind::kExists, std::move(then)));
}

void SwarmWriter::Remove(std::string_view kind, std::string_view name, std::stop_token stop,
                         Callback<void> then) {
  if (const auto allowed = MayWrite(); !allowed) return then(allowed);
  engine_.Call(
      {.method = "DELETE", .path = fmt::format("/{}/{}", kind, clients::PercentEncode(name))},
      std::move(stop), Tolerating(ErrorKind::kNotFound, std::move(then)));
}

void SwarmWriter::RemoveNode(const state::NodeId& id, std::stop_token stop, Callback<void> then) {
  if (const auto allowed = MayWrite(); !allowed) return then(allowed);
  engine_.Call({.method = "DELETE", .path = "/nodes/" + clients::PercentEncode(id.text)}, stop,
               Tolerating(ErrorKind::kNotFound, [=, this](const Result<void>& removed) {
                 if (!removed) return then(removed);
                 cluster_.ReadNode(id, stop, then);
               }));
}

void SwarmWriter::WriteConfig(const state::OwnConfig& read, std::string_view label,
                              const json::object& record, std::stop_token stop,
                              Callback<void> then) {
  if (const auto allowed = MayWrite(); !allowed) return then(allowed);
  engine_.Call(clients::WriteConfigCall(read, label, record), std::move(stop),
               [then = std::move(then)](const auto& reply) { then(WithoutValue(reply)); });
}

void SwarmWriter::UpdateRecord(
    std::string_view name, std::string_view label,
    const std::function<Result<std::optional<json::object>>(const state::OwnConfig&)>& edit,
    const std::stop_token& stop, const Callback<void>& then) {
  const auto if_leading = [this, edit](const state::OwnConfig& config) {
    const auto allowed = MayWrite();
    return allowed ? edit(config) : allowed.error();
  };
  engine_.Update(clients::ReadConfigCall(name), clients::EditOfRecord(name, label, if_leading),
                 stop, then);
}

void SwarmWriter::WriteNode(const state::NodeId& id, NodeChoice choose, std::stop_token stop,
                            Callback<void> then) {
  const auto edit = [choose = std::move(choose)](
                        const state::Node& node,
                        JsonView read) -> Result<std::optional<json::object>> {
    const auto wanted = choose(node);
    if (wanted == planning::SpecOf(node)) return std::optional<json::object>();
    if (!node.unreadable.empty()) return Error{"the node's " + node.unreadable};
    auto spec = read.Object();
    state::EncodeNodeSpec(wanted.availability, wanted.records, spec);
    return std::optional(std::move(spec));
  };
  UpdateNode(id, edit, std::move(stop), std::move(then));
}

void SwarmWriter::EditNode(const state::NodeId& id, NodeEdit edit, std::stop_token stop,
                           Callback<void> then) {
  const auto if_changed = [edit = std::move(edit)](const state::Node& node, JsonView read) {
    auto spec = read.Object();
    edit(node, spec);
    return spec == read.Object() ? std::nullopt : std::optional(std::move(spec));
  };
  UpdateNode(id, if_changed, std::move(stop), std::move(then));
}

void SwarmWriter::UpdateNode(const state::NodeId& id, SpecEdit edit, std::stop_token stop,
                             Callback<void> then) {
  const auto if_leading =
      [this, edit = std::move(edit)](JsonView document) -> Result<std::optional<json::object>> {
    const auto node = state::DecodeNode(document);
    if (!node) return node.error();
    if (const auto allowed = MayWrite(); !allowed) return allowed.error();
    return edit(*node, document["Spec"]);
  };
  unconfirmed_.insert(id);
  const auto path = "/nodes/" + clients::PercentEncode(id.text);
  engine_.Update({.path = path}, clients::EditOfSpec(path, if_leading), stop,
                 [=, this](const Result<void>& written) {
                   if (!written && written.error().kind != ErrorKind::kNotFound)
                     return then(written);
                   cluster_.ReadNode(id, stop, [=, this](const Result<void>& read) {
                     if (read) unconfirmed_.erase(id);
                     then(read);
                   });
                 });
}

}  // namespace swarmctl::reconcilers
