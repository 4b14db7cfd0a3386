#include "stack/writer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "stack/registries.hpp"

namespace swarmctl::stack {
namespace {

// Swarm frees a port a moment after the write that gives it up.
constexpr Duration kPortPatience = std::chrono::seconds(5);

}  // namespace

Result<void> Writer::Write(const Step& step) {
  const bool update = step.action == Action::kUpdate;
  const auto give_up = run_.engine.Now() + kPortPatience;
  auto reply = Send(step);
  while (!reply &&
         reply.error().message.find("is already in use by service") != std::string::npos &&
         run_.engine.Now() < give_up && run_.Again()) {
    reply = Send(step);
  }
  if (!reply) {
    return Error{fmt::format("cannot {} the {} {}: {}", update ? "update" : "create",
                             Name(step.kind), Quote(step.name), reply.error().message),
                 reply.error().kind};
  }
  run_.progress(fmt::format("{} {} {}{}", update ? "Updated" : "Created", Name(step.kind),
                            step.name,
                            step.reason.empty() ? "" : " (" + Printable(step.reason) + ")"));
  for (const auto& warning : JsonView(*reply)["Warnings"].Strings()) run_.Warn(Printable(warning));
  if (!update) new_ids_[PendingId(step.kind, step.name)] = JsonView(*reply)["ID"].Text();
  run_.done.emplace_back(step).action = update ? Action::kUpdate : Action::kCreate;
  return {};
}

Result<json::value> Writer::Send(const Step& step) {
  json::value spec = step.spec;
  FillInIds(spec);
  auto headers = RegistryAuthHeader(step.registry_auth);
  if (step.action != Action::kUpdate) {
    return run_.engine.Call({"POST", PathOf(step.kind) + "/create", {}, headers, std::move(spec)});
  }
  if (step.kind == Kind::kService) {
    return run_.engine.UpdateService(step.id, step.version, std::move(spec.as_object()), headers);
  }
  return run_.engine.Call({.method = "POST",
                           .path = PathOf(step.kind, step.id) + "/update",
                           .query = {{"version", std::to_string(step.version)}},
                           .body = std::move(spec)});
}

void Writer::FillInIds(json::value& value) const {
  if (auto* items = value.if_array()) {
    for (auto& item : *items) FillInIds(item);
  }
  if (!value.is_object()) return;
  for (auto& field : value.get_object()) {
    const bool id =
        field.key() == "SecretID" || field.key() == "ConfigID" || field.key() == "Config";
    const auto made = id ? new_ids_.find(JsonView(field.value()).String()) : new_ids_.end();
    if (made != new_ids_.end()) field.value() = made->second;
    FillInIds(field.value());
  }
}

}  // namespace swarmctl::stack
