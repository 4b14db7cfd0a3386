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

std::span<const json::object> StackTasks::Of(const Live& service) const {
  const auto found = by_service.find(service.Id());
  if (found == by_service.end()) return {};
  return found->second;
}

const LiveByName& Cluster::All(Kind kind) const {
  return *std::array{&networks, &secrets, &configs, &services}.at(static_cast<std::size_t>(kind));
}

const Live* Cluster::Find(Kind kind, std::string_view name) const {
  const auto found = All(kind).find(name);
  return found == All(kind).end() ? nullptr : &found->second;
}

}  // namespace swarmctl::stack
