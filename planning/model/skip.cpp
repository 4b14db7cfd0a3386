#include "planning/model/skip.hpp"

#include <fmt/core.h>
#include <array>

#include "planning/model/safety.hpp"

namespace swarmctl::reconcilers {
namespace {

struct SkipText {
  std::string_view name;
  std::string_view advice;
};

// In the order of SkipReason.
constexpr std::array<SkipText, kSkipReasons> kSkipTexts{{
    {"global", "it runs on every node already"},
    {"job", "any update would run the job again"},
    {"zero_replicas", "it has no task to move; scale it up"},
    {"opted_out", "remove its label swarmctl.rebalance, or set it to true"},
    {"rollout_in_progress", "it can move once its rollout has finished"},
    {"rollout_paused", "any update would resume its paused rollout; fix it or roll it back"},
    {"move_in_progress", "an earlier move of it has not ended yet"},
    {"unreadable_label", "upgrade swarmctl, or check the spec and remove the label"},
    {"degraded", "it can move once all its replicas are running"},
    {"local_data", "label it swarmctl.rebalance=true if that data may stay behind"},
    {"uses_task_slot",
     "a second task would get another slot number; stop using .Task.Slot and .Task.Name"},
    {"never_restarts",
     "with the restart condition none, Swarm may drop a healthy task after a scale-down; use "
     "on-failure"},
    {"overlap_not_allowed", "label it swarmctl.overlap=true if two tasks may run side by side"},
    {"single_replica",
     "if two tasks may run side by side, label it swarmctl.overlap=true or give it the update "
     "order start-first"},
    {"placement_constraints",
     "its constraints, platforms or plugins rule out the nodes with room; loosen them or label "
     "those nodes"},
    {"no_capacity", "its reservations do not fit on the other nodes; lower them or add a node"},
    {"host_port",
     "its host-mode port is taken elsewhere, or rules out steering the task or stopping it first; "
     "publish through the ingress, or add a node if all have the port taken"},
    {"max_replicas_per_node", "the other nodes are at its max_replicas_per_node; raise that"},
    {"would_gather",
     "a move would put its replicas closer together; to even out the nodes, make another service "
     "movable"},
    {"cannot_steer",
     "Swarm would place a new task where it does not help; to even out the nodes, make another "
     "service movable"},
    {"moves_failed", "its replacements did not start; see docker service ps"},
    {"not_on_hot_node", "it has no task on the hottest workers; raise REBALANCE_MAX_HOT_NODES"},
}};

bool LabelWouldAllowOverlap(const state::Service& service) {
  const auto reason = WhyNotOverlap(service);
  return reason == SkipReason::kSingleReplica || reason == SkipReason::kOverlapForbidden;
}

}  // namespace

std::string_view Name(SkipReason reason) {
  return kSkipTexts.at(static_cast<std::size_t>(reason)).name;
}

Skip MakeSkip(const state::Service& service, SkipReason reason) {
  std::string advice(kSkipTexts.at(static_cast<std::size_t>(reason)).advice);
  const bool forbids_overlap = reason == SkipReason::kUsesSlot ||
                               reason == SkipReason::kNeverRestarts ||
                               reason == SkipReason::kOverlapForbidden;
  if (forbids_overlap && MayConstrain(service)) {
    advice += ", or for passes set REBALANCE_ALLOW_INTERRUPTION";
  } else if (reason == SkipReason::kLocalData && service.overlap_label != true) {
    advice += ", and swarmctl.overlap=true if two tasks may run side by side";
  } else if (reason == SkipReason::kHostPort && LabelWouldAllowOverlap(service)) {
    advice += "; if one has it free, swarmctl.overlap=true lets the service move";
  }
  if (reason == SkipReason::kLocalData ||
      (reason == SkipReason::kOverlapForbidden && !service.local_data.empty())) {
    advice = fmt::format("its {} does not follow a task; {}", service.local_data, advice);
  } else if (reason == SkipReason::kUnreadableLabel) {
    advice = fmt::format("{}; {}", service.unreadable, advice);
  }
  return {service.name, reason, std::move(advice)};
}

}  // namespace swarmctl::reconcilers
