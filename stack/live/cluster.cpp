#include "stack/live/cluster.hpp"

#include <fmt/core.h>
#include <array>

#include "clients/http.hpp"
#include "compose/convert.hpp"

namespace swarmctl::stack {

std::string_view Name(Kind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"network", "secret", "config", "service"};
  return kNames.at(static_cast<std::size_t>(kind));
}

std::string PathOf(Kind kind, std::string_view id) {
  return fmt::format("/{}s{}{}", Name(kind), id.empty() ? "" : "/", clients::PercentEncode(id));
}

std::string_view Live::Owner() const { return Label(compose::kNamespaceLabel); }

Result<void> StackTasks::Add(json::object raw) {
  auto task = state::DecodeTask(JsonView(raw));
  if (!task) return task.error();
  auto& siblings = by_service[task->service.text];
  siblings.push_back({std::move(*task), std::move(raw)});
  return {};
}

std::span<const StackTask> StackTasks::Of(const Live& service) const {
  const auto found = by_service.find(service.Id());
  if (found == by_service.end()) return {};
  return found->second;
}

std::set<std::string> StackTasks::NodesServing(const Live& service, std::string_view image) const {
  std::set<std::string> serving;
  for (const auto& task : Of(service)) {
    const auto runs = task.Raw()["Spec"]["ContainerSpec"]["Image"].Text();
    if (Serves(task) && (image.empty() || runs == image)) serving.insert(task.node.text);
  }
  return serving;
}

const LiveByName& Cluster::All(Kind kind) const {
  return *std::array{&networks, &secrets, &configs, &services}.at(static_cast<std::size_t>(kind));
}

const Live* Cluster::Find(Kind kind, std::string_view name) const {
  const auto found = All(kind).find(name);
  return found == All(kind).end() ? nullptr : &found->second;
}

}  // namespace swarmctl::stack
