#include <fmt/format.h>

#include "base/text.hpp"
#include "cmd/commands.hpp"
#include "cmd/view_parts.hpp"
#include "operations/config/config.hpp"
#include "operations/inspect/plan.hpp"
#include "operations/leader/published.hpp"
#include "planning/removal/shrink.hpp"

namespace swarmctl::cmd {
namespace {

json::object HeadroomJson(const planning::Headroom& room) {
  return {{"workers", room.workers},
          {"memory_bytes", room.memory_bytes},
          {"cpus", static_cast<double>(room.nano_cpus) / 1e9}};
}

json::object ShrinkJson(const state::Store& store, const planning::ShrinkPlan& plan) {
  json::array candidates;
  for (const auto& one : plan.candidates) {
    const auto& node = *store.Find(one.node);
    candidates.push_back(json::object{{"hostname", node.hostname},
                                      {"id", node.id.text},
                                      {"address", node.address},
                                      {"safe", one.safe},
                                      {"restarts", one.restarts},
                                      {"reason", one.reason},
                                      {"headroom", HeadroomJson(one.headroom)}});
  }
  json::array removable;
  for (const auto& id : plan.removable) removable.emplace_back(store.HostnameOf(id));
  json::array notes;
  if (plan.by_use)
    notes.emplace_back(
        "a task counts with its measured use where that is above its reservation, and each node "
        "keeps a tenth of its memory free");
  if (plan.unreserved_tasks > 0 && !plan.by_use) {
    notes.emplace_back(fmt::format(
        "{} no memory, so the nodes with those count as full, and cannot be removed",
        plan.unreserved_tasks == 1 ? "1 task reserves"
                                   : fmt::format("{} tasks reserve", plan.unreserved_tasks)));
  }
  return {{"candidates", std::move(candidates)},
          {"removable", std::move(removable)},
          {"headroom", {{"now", HeadroomJson(plan.now)}, {"after", HeadroomJson(plan.after)}}},
          {"by_use", plan.by_use},
          {"notes", std::move(notes)}};
}

std::string RoomText(JsonView room) {
  return fmt::format("{:.1f} GiB, {:.1f} CPUs", room["memory_bytes"].Number() / (1 << 30),
                     room["cpus"].Number());
}

std::string ShrinkText(const Style& style, JsonView plan) {
  const auto row = [](JsonView one) {
    const bool safe = one["safe"].Flag();
    return Row{
        TextCell(one["hostname"]), safe ? Cell("yes", Colour::kGreen) : Cell("no", Colour::kRed),
        NumberCell(one["restarts"]), Cell(RoomText(one["headroom"])), TextCell(one["reason"])};
  };
  const auto removable = plan["removable"].Strings();
  const auto after = plan["headroom"]["after"];
  const auto verdict =
      removable.empty()
          ? "No worker can be removed safely.\n"
          : fmt::format("Removable together: {}\nThat leaves {}, with {} unreserved (now {}).\n",
                        style.Paint(fmt::to_string(fmt::join(removable, ", ")), Colour::kGreen),
                        Counted(after["workers"].Integer(), "worker"), RoomText(after),
                        RoomText(plan["headroom"]["now"]));
  return Paragraphs(
      {TableOf(style, plan["candidates"],
               {"WORKER", "SAFE ALONE", "RESTARTS", "UNRESERVED WITHOUT IT", "WHY IT STAYS"}, row),
       Remarks(style, "Note:", plan["notes"]) + verdict});
}

}  // namespace

int RunShrink(const Invocation& call) {
  const auto own = ParseClusterConfig(call.environment);
  if (!own) return Fail(own.error(), kExitUsage);
  const auto connection = clients::Connect(own->docker);
  auto& engine = *connection;
  const auto environment = WithLeadersSettings(engine, call.environment);
  const auto config =
      environment ? ParseClusterConfig(*environment, own->docker) : environment.error();
  const auto store = config ? ReadCluster(own->docker) : config.error();
  if (!store)
    return Fail({fmt::format("cannot plan for {}: {}", own->docker.name, store.error().message)});

  const auto usage = ReadPublishedUsage(engine);
  if (!usage) Complain("going by reservations alone: " + usage.error().message);
  const auto plan = ShrinkJson(**store, planning::PlanShrink((*store)->Snap(), config->settings,
                                                             usage ? *usage : state::Usage()));
  if (call.as_json) {
    PrintJson(plan);
  } else {
    Print(ShrinkText(ChooseStyle(call.environment), JsonView(plan)));
  }
  return kExitSuccess;
}

}  // namespace swarmctl::cmd
