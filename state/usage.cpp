#include "state/usage.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "state/labels.hpp"
#include "state/timestamps.hpp"

namespace swarmctl::state {
namespace {

constexpr double kMostBytes = 1e15;
constexpr double kMostCpus = 1e5;
// The leader writes or confirms its figures at least every two minutes.
constexpr Duration kStaleUsage = std::chrono::minutes(5);

double Rounded(double value, double steps) { return std::round(value * steps) / steps; }

json::array EncodeUse(const Use& use) {
  return {std::llround(use.memory_bytes), Rounded(use.cpus, 1000)};
}

std::optional<Use> DecodeUse(JsonView pair) {
  const auto& numbers = pair.Array();
  if (numbers.size() != 2 || !numbers[0].is_number() || !numbers[1].is_number())
    return std::nullopt;
  const Use use{JsonView(numbers[0]).Number(), JsonView(numbers[1]).Number()};
  const bool sane = use.memory_bytes >= 0 && use.memory_bytes <= kMostBytes && use.cpus >= 0 &&
                    use.cpus <= kMostCpus;
  return sane ? std::optional(use) : std::nullopt;
}

template <class Map, class Size>
std::vector<const typename Map::value_type*> Largest(const Map& all, std::size_t most, Size size) {
  std::vector<const typename Map::value_type*> chosen;
  chosen.reserve(all.size());
  for (const auto& entry : all) chosen.push_back(&entry);
  std::ranges::sort(chosen, std::greater(), [&](const auto* entry) { return size(entry->second); });
  chosen.resize(std::min(chosen.size(), most));
  return chosen;
}

}  // namespace

json::object EncodeReport(const UsageReport& report) {
  json::object containers;
  for (const auto* entry : Largest(report.containers, UsageReport::kMostContainers,
                                   [](const Use& use) { return use.memory_bytes; }))
    containers[fmt::format("{:012x}", entry->first)] = EncodeUse(entry->second);
  return {
      {"v", kLabelFormat}, {"node", EncodeUse(report.node)}, {"containers", std::move(containers)}};
}

Result<UsageReport> DecodeReport(std::string_view text) {
  const auto parsed = ParseJson(text);
  if (!parsed) return Error{"the report is " + parsed.error().message};
  const JsonView fields(*parsed);
  if (fields["v"].Integer() != kLabelFormat)
    return Error{fmt::format("the report's \"v\" is not {}", kLabelFormat)};
  const auto node = DecodeUse(fields["node"]);
  if (!node) return Error{"the report's \"node\" is not [BYTES, CPUS]"};
  UsageReport report{*node};
  for (const auto& entry : fields["containers"].Object()) {
    const auto id = ParseContainerId(entry.key());
    const auto use = DecodeUse(JsonView(entry.value()));
    if (id == 0 || !use)
      return Error{
          fmt::format("the report's {} is not a container with [BYTES, CPUS]", Quote(entry.key()))};
    report.containers[id] = *use;
  }
  return report;
}

json::object EncodeUsage(const Usage& usage) {
  json::object nodes;
  for (const auto& [id, node] : usage.nodes) {
    nodes[id.text] = {{"use", EncodeUse(node.use)},
                      {"memory", Rounded(node.memory_percent, 1000)},
                      {"cpu", Rounded(node.cpu_percent, 10)},
                      {"expected", Rounded(node.expected_percent, 1000)},
                      {"outside", std::llround(node.outside_tasks)}};
  }
  json::object services;
  const auto size = [](const Usage::OfService& one) {
    return one.weight * static_cast<double>(one.tasks);
  };
  for (const auto* entry : Largest(usage.services, Usage::kMostServicesStored, size)) {
    const auto& [id, service] = *entry;
    json::object fields{{"tasks", service.tasks},
                        {"each", EncodeUse(service.each)},
                        {"weight", std::llround(service.weight)}};
    for (const auto& [node, weight] : service.weight_on)
      ObjectAt(fields, "on")[node.text] = std::llround(weight);
    services[id.text] = std::move(fields);
  }
  return {{"time", FormatTimestamp(usage.time)},
          {"nodes", std::move(nodes)},
          {"services", std::move(services)}};
}

json::object EncodeUsageConfirmation(const Usage& stored, WallTime now) {
  return {{"of", FormatTimestamp(stored.time)}, {"time", FormatTimestamp(now)}};
}

Usage DecodeUsage(const std::vector<OwnConfig>& configs, WallTime now) {
  const auto record_in = [&](std::string_view name) {
    const auto config = std::ranges::find(configs, name, &OwnConfig::name);
    return config == configs.end() ? JsonView() : JsonView(config->record);
  };
  const auto record = record_in(kUsageConfig);
  const auto confirmation = record_in(kUsageConfirmationConfig);
  const bool confirmed = confirmation["of"].Text() == record["time"].Text();
  Usage usage{TimeOf((confirmed ? confirmation : record)["time"])};
  if (now > usage.time + kStaleUsage) return usage;
  for (const auto& entry : record["nodes"].Object()) {
    const JsonView node(entry.value());
    usage.nodes[NodeId{entry.key()}] = {DecodeUse(node["use"]).value_or(Use()),
                                        node["memory"].Number(), node["cpu"].Number(),
                                        node["expected"].Number(), node["outside"].Number()};
  }
  for (const auto& entry : record["services"].Object()) {
    const JsonView fields(entry.value());
    auto& service = usage.services[ServiceId{entry.key()}] = {
        fields["tasks"].Integer(), DecodeUse(fields["each"]).value_or(Use()),
        fields["weight"].Number()};
    for (const auto& on : fields["on"].Object())
      service.weight_on[NodeId{on.key()}] = JsonView(on.value()).Number();
  }
  return usage;
}

}  // namespace swarmctl::state
