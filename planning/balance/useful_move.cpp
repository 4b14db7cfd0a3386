#include "planning/balance/useful_move.hpp"

namespace swarmctl::planning {
namespace {

// Managers are usually kept free on purpose. So one counts as unused room only if it runs
// replicated tasks already and the service may run there too.
bool CountsAsRoom(const SchedulerModel& model, ServiceIndex service, NodeIndex node) {
  return model.NodeAt(node).role == state::Role::kWorker ||
         (model.ReplicatedOn(node) > 0 && model.Accepts(service, node));
}

// A node that has opted out is empty on purpose too. It counts only if fewer than two others do,
// since then there would be nothing to even out.
std::optional<NodeIndex> Emptiest(const SchedulerModel& model, const LoadModel& loads,
                                  ServiceIndex service) {
  std::optional<NodeIndex> emptiest;
  for (const auto& [level, node] : loads.CoolestFirst()) {
    if (!CountsAsRoom(model, service, node)) continue;
    if (emptiest) return emptiest;
    emptiest = node;
  }
  for (NodeIndex node = 0; node < model.NodeCount(); ++node) {
    if (loads.IsMeasured(node) && CountsAsRoom(model, service, node) &&
        (!emptiest || loads.Level(node) < loads.Level(*emptiest))) {
      emptiest = node;
    }
  }
  return emptiest;
}

}  // namespace

std::optional<UsefulMove> FindUsefulMove(const SchedulerModel& model, const LoadModel& loads,
                                         ServiceIndex service) {
  if (model.ServiceAt(service).mode != state::Mode::kReplicated) return std::nullopt;
  const auto to = Emptiest(model, loads, service);
  if (!to) return std::nullopt;
  std::optional<UsefulMove> found;
  for (const auto& [from, count] : model.Holders(service)) {
    if (!loads.IsMeasured(from) || !loads.Improves(from, *to, loads.Weight(service, from)))
      continue;
    found = {from, *to, Gathers(model, service, from, *to)};
    if (!found->gathers) break;
  }
  return found;
}

}  // namespace swarmctl::planning
