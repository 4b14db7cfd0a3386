#include <fmt/format.h>
#include <algorithm>

#include "cmd/commands.hpp"
#include "cmd/view_parts.hpp"
#include "operations/inspect/plan.hpp"
#include "operations/leader/published.hpp"
#include "planning/balance/reservations.hpp"
#include "planning/health/assess.hpp"

namespace swarmctl::cmd {
namespace {

json::object ReservedJson(const state::Resources& resources) {
  return {{"memory_bytes", resources.memory_bytes},
          {"cpus", static_cast<double>(resources.nano_cpus) / 1e9}};
}

json::object UsedJson(const state::Use& use) {
  return {{"memory_bytes", std::llround(use.memory_bytes)}, {"cpus", use.cpus}};
}

json::array TopNodes(const state::Store& store, const state::Usage& usage) {
  std::map<state::NodeId, state::Resources> reserved;
  for (const auto& [id, workload] : store.Workloads()) {
    for (const auto& task : workload->tasks) {
      if (task.Wanted() && !task.Stopped())
        reserved[task.node].Add(workload->service.reservation, 1);
    }
  }
  json::array nodes;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->state == state::NodeState::kDown) continue;
    json::value used;
    if (const auto found = usage.nodes.find(id); found != usage.nodes.end()) {
      auto& fields = (used = UsedJson(found->second.use)).get_object();
      fields["memory_percent"] = found->second.memory_percent;
      fields["cpu_percent"] = found->second.cpu_percent;
    }
    nodes.push_back(json::object{{"hostname", node->hostname},
                                 {"used", std::move(used)},
                                 {"reserved", ReservedJson(reserved[id])},
                                 {"capacity", ReservedJson(node->capacity)}});
  }
  std::ranges::sort(nodes, {},
                    [](const json::value& node) { return JsonView(node)["hostname"].Text(); });
  return nodes;
}

json::array TopServices(const state::Store& store, const state::Usage& usage) {
  json::array services;
  for (const auto& [id, workload] : store.Workloads()) {
    const auto& service = workload->service;
    const auto found = usage.services.find(id);
    const bool measured = found != usage.services.end() && found->second.tasks > 0;
    const auto flags = measured
                           ? planning::JudgeReservation(service.reservation, found->second.each)
                           : std::vector<std::string_view>();
    services.push_back(
        json::object{{"service", service.name},
                     {"tasks", planning::CountServing(*workload, store)},
                     {"measured_tasks", measured ? found->second.tasks : 0},
                     {"used", measured ? UsedJson(found->second.each) : json::value()},
                     {"reserved", ReservedJson(service.reservation)},
                     {"flags", json::array(flags.begin(), flags.end())}});
  }
  std::ranges::sort(services, {}, [](const json::value& value) {
    const JsonView one(value);
    return std::pair(-one["used"]["memory_bytes"].Number() * one["measured_tasks"].Number(),
                     one["service"].Text());
  });
  return services;
}

std::string TopText(const Style& style, JsonView top) {
  const auto cells = [](JsonView one) {
    const auto used = one["used"];
    const auto reserved = one["reserved"];
    const auto share = [&](const char* field) {
      return used[field] ? fmt::format(" ({:.0f}%)", used[field].Number()) : "";
    };
    return Row{
        used ? Cell(BytesText(used["memory_bytes"].Number()) + share("memory_percent"))
             : Cell("no data", Colour::kYellow),
        Cell(reserved["memory_bytes"].Number() > 0 ? BytesText(reserved["memory_bytes"].Number())
                                                   : "-"),
        used ? Cell(fmt::format("{:.2f}{}", used["cpus"].Number(), share("cpu_percent")))
             : Cell("no data", Colour::kYellow),
        Cell(reserved["cpus"].Number() > 0 ? fmt::format("{:.2f}", reserved["cpus"].Number())
                                           : "-")};
  };
  const auto node_row = [&](JsonView node) {
    auto row = cells(node);
    row.insert(row.begin(), TextCell(node["hostname"]));
    return row;
  };
  const auto service_row = [&](JsonView service) {
    auto row = cells(service);
    row.insert(row.begin(), {TextCell(service["service"]), NumberCell(service["tasks"])});
    row.emplace_back(fmt::to_string(fmt::join(service["flags"].Strings(), ", ")), Colour::kYellow);
    return row;
  };
  return Paragraphs(
      {TableOf(style, top["nodes"], {"NODE", "MEMORY", "RESERVED", "CPUS", "RESERVED"}, node_row),
       TableOf(style, top["services"],
               {"SERVICE", "TASKS", "MEMORY EACH", "RESERVED", "CPUS EACH", "RESERVED", "FLAGS"},
               service_row)});
}

}  // namespace

int RunTop(const Invocation& call) {
  const auto host = clients::FindDockerHost(call.environment);
  if (!host) return Fail(host.error(), kExitUsage);
  const auto connection = clients::Connect(*host);
  auto& engine = *connection;
  const auto usage = ReadPublishedUsage(engine);
  const auto store = usage ? ReadCluster(*host) : usage.error();
  if (!store)
    return Fail({fmt::format("cannot read from {}: {}", host->name, store.error().message)});
  const bool any = !usage->nodes.empty();
  const json::object top{{"time", any ? json::value(FormatTimestamp(usage->time)) : nullptr},
                         {"nodes", TopNodes(**store, *usage)},
                         {"services", TopServices(**store, *usage)}};
  if (call.as_json) {
    PrintJson(top);
  } else {
    Print(TopText(ChooseStyle(call.environment), JsonView(top)));
  }
  return any ? kExitSuccess
             : Fail({"no agent has reported to a running controller lately; see swarmctl install "
                     "--agent"});
}

}  // namespace swarmctl::cmd
