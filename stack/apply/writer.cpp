#include "stack/apply/writer.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "stack/data/edits.hpp"
#include "stack/live/registries.hpp"

namespace swarmctl::stack {
namespace {

// Swarm frees a port a moment after the write that gives it up.
constexpr Duration kPortPatience = std::chrono::seconds(5);
// How long the controller leaves a pin to the command. After that it still waits for the rollout to
// end, so these need not cover that, and an interrupted command does not keep a drain waiting long.
constexpr Duration kOwnPinFor = std::chrono::minutes(2);
constexpr Duration kOwnUnwatchedPinFor = std::chrono::seconds(10);

// The new plan cannot tell: it would run a job again that has failed meanwhile.
bool Shows(const Writer::Unanswered& write, const Cluster& cluster) {
  const auto* live = cluster.Find(Kind::kService, write.step.name);
  if (live == nullptr || (live->Id() == write.step.id && live->Version() == write.step.version)) {
    return false;
  }
  const auto forced = [](JsonView spec) { return spec["TaskTemplate"]["ForceUpdate"].Integer(); };
  const JsonView sent(write.sent);
  return forced(live->Spec()) == forced(sent) &&
         ServiceFields(live->Spec(), cluster.network_names) ==
             ServiceFields(sent, cluster.network_names);
}

}  // namespace

json::object Writer::WithPrecautions(const Step& step, json::object spec, state::MoveRecord record,
                                     bool watched) {
  run_.edited.insert(step.name);
  record.deadline = run_.engine.WallNow() +
                    (watched ? step.precautions->stop_time + kOwnPinFor : kOwnUnwatchedPinFor);
  return WithEdits(std::move(spec), record);
}

Result<void> Writer::WriteFirst(const Step& step) {
  const auto& first = step.precautions.value().first.value();
  auto write = step;
  write.spec = WithPrecautions(step, first.spec, first.record, true);
  // A new login would make Swarm replace the tasks that this write is meant to leave alone.
  if (!first.is_new_spec) write.registry_auth.clear();
  if (const auto reply = SendPatiently(write); !reply) return reply.error();
  run_.progress(step.name + ": " + first.purpose);
  if (step.action != Action::kUpdate) run_.done.emplace_back(step).action = Action::kCreate;
  return {};
}

Result<json::value> Writer::SendPatiently(const Step& step) {
  const auto give_up = run_.engine.Now() + kPortPatience;
  auto reply = Send(step);
  while (!reply &&
         reply.error().message.find("is already in use by service") != std::string::npos &&
         run_.engine.Now() < give_up && run_.Again()) {
    reply = Send(step);
  }
  if (reply) return reply;
  return Error{
      fmt::format("cannot {} the {} {}: {}", step.action == Action::kUpdate ? "update" : "create",
                  Name(step.kind), Quote(step.name), reply.error().message),
      reply.error().kind};
}

Result<void> Writer::Write(const Step& step, const Cluster& cluster) {
  auto write = step;
  if (step.precautions && step.precautions->record) {
    const bool watched = step.precautions->must_watch || (!detach_ && !step.precautions->stands);
    write.spec = WithPrecautions(step, step.spec, *step.precautions->record, watched);
  }
  const auto reply = SendPatiently(write);
  if (!reply && MayPass(reply.error())) {
    unanswered_[{step.kind, step.name}] = {step, std::move(write.spec), cluster};
  }
  if (!reply) return reply.error();
  unanswered_.erase({step.kind, step.name});
  Report(step);
  for (const auto& warning : JsonView(*reply)["Warnings"].Strings()) run_.Warn(Printable(warning));
  if (step.action != Action::kUpdate) {
    new_ids_[PendingId(step.kind, step.name)] = JsonView(*reply)["ID"].Text();
  }
  return {};
}

std::optional<Writer::Unanswered> Writer::FindWritten(const Step& step, const Cluster& cluster) {
  const auto write = unanswered_.find({step.kind, step.name});
  if (write == unanswered_.end()) return std::nullopt;
  const bool made =
      step.kind == Kind::kService ? Shows(write->second, cluster) : step.action == Action::kKeep;
  if (!made) return std::nullopt;
  Report(write->second.step);
  return std::move(unanswered_.extract(write).mapped());
}

void Writer::Report(const Step& step) {
  const bool update = step.action == Action::kUpdate;
  run_.progress(fmt::format("{} {} {}{}", update ? "Updated" : "Created", Name(step.kind),
                            step.name,
                            step.reason.empty() ? "" : " (" + Printable(step.reason) + ")"));
  run_.done.emplace_back(step).action = update ? Action::kUpdate : Action::kCreate;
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
