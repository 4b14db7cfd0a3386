#include "reconcilers/preview.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "informers/cluster_list.hpp"
#include "informers/memory_informer.hpp"
#include "planning/balance/force_update.hpp"
#include "planning/balance/memory.hpp"
#include "planning/balance/planner.hpp"
#include "planning/drain/drain_plan.hpp"
#include "planning/drain/drain_progress.hpp"

namespace swarmctl::reconcilers {
namespace {

Preview WithNames(const Plan& plan, const state::Store& store) {
  Preview preview;
  for (const auto& move : plan.moves) {
    preview.moves.push_back({store.NameOf(move.service), store.HostnameOf(move.from),
                             store.HostnameOf(move.to), std::string(Name(move.reason)),
                             move.stop_first});
    for (const auto& node : move.candidates) {
      preview.moves.back().candidates.push_back(store.HostnameOf(node));
    }
  }
  for (const auto& skip : plan.skipped) {
    preview.skipped.push_back({skip.service, std::string(Name(skip.reason)), skip.advice});
  }
  for (const auto& change : plan.nodes) {
    preview.nodes.push_back({store.HostnameOf(change.node), change.before, change.after,
                             change.memory_before, change.memory_after});
  }
  return preview;
}

Result<Preview> PreviewDrain(const state::Store& store, const Settings& settings,
                             const std::string& name) {
  const auto node = ResolveTarget(store, Named{name});
  if (const auto* refusal = std::get_if<Refused>(&node)) return Error{refusal->message};
  const bool start_first = settings.drain_strategy == DrainStrategy::kStartFirst;
  const auto& id = std::get<state::NodeId>(node);
  const auto plan = PlanDrain(store.Snap(), id, {}, start_first).plan;
  auto preview = WithNames(plan, store);
  if (std::ranges::count(plan.skipped, SkipReason::kRolloutInProgress, &Skip::reason) > 0) {
    preview.notes.emplace_back(
        "if a rollout has not finished shortly before DRAIN_TIMEOUT, its tasks on the node stop "
        "first");
  }
  if (store.Find(id)->leader) {
    preview.notes.emplace_back("this node is the leader, so its drain would be refused");
  } else if (const auto& why = store.Find(id)->unreadable; !why.empty()) {
    preview.notes.push_back("this node's drain would be refused: its " + why);
  }
  return preview;
}

Preview PreviewPass(const state::Store& store, const Settings& settings,
                    const informers::MemoryInformer* signal) {
  std::set<state::NodeId> newcomers;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->records.pending) newcomers.insert(id);
  }
  const auto use =
      signal == nullptr ? MemoryUse() : WorkerMemory(store, signal->Samples(store), newcomers);
  const bool hottest_only = settings.phase == Phase::kHottestOnly;
  PassPolicy policy{.allow_interruption = settings.allow_interruption};
  std::vector<std::string> notes;
  if (!use.empty()) {
    policy.memory = {use, settings.variance_threshold};
    if (hottest_only) policy.memory->sources = Hottest(use, settings.max_hot_nodes);
    notes.push_back(fmt::format("the variance of workers' memory is {:.1f}; a pass stops below {}",
                                VarianceOf(use), settings.variance_threshold));
  } else if (signal != nullptr) {
    notes.push_back(fmt::format("no memory signal, so a pass would {}: {}",
                                hottest_only ? "be skipped" : "fall back to phase 1",
                                signal->Problem()));
  }

  const bool idle = use.empty() ? signal != nullptr && hottest_only
                                : VarianceOf(use) < settings.variance_threshold;
  if (idle) policy.most_moves = 0;
  const auto cluster = store.Snap();
  Preview preview;
  if (settings.rebalance_strategy == RebalanceStrategy::kMinimal) {
    preview = WithNames(PlanRebalance(cluster, policy), store);
  } else {
    auto choice =
        ChooseForceUpdates(cluster, policy.memory ? policy.memory->sources : std::nullopt);
    if (idle) choice.services.clear();
    preview = WithNames(PlanForceUpdates(cluster, choice), store);
  }
  preview.notes = std::move(notes);
  return preview;
}

}  // namespace

void ReadPreview(Loop& loop, clients::Engine& engine, clients::MemorySource* memory,
                 const Settings& settings, std::optional<std::string> drain, std::stop_token stop,
                 Callback<Preview> then) {
  informers::ListCluster(loop, engine, stop, [=, &loop](const auto& listed) {
    if (!listed) return then(listed.error());
    const auto& store = *listed;
    if (drain) return then(PreviewDrain(*store, settings, *drain));
    if (memory == nullptr) return then(PreviewPass(*store, settings, nullptr));
    // Its problems go into the notes, not into a log. Its own callback keeps it alive.
    const auto signal = std::make_shared<informers::MemoryInformer>(
        loop, *memory, telemetry::Log([](const telemetry::LogLine&) {}));
    signal->Refresh(stop, [=](const auto&) { then(PreviewPass(*store, settings, signal.get())); });
  });
}

}  // namespace swarmctl::reconcilers
