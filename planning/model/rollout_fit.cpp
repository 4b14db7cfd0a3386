#include "planning/model/rollout_fit.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "planning/model/scheduler_model.hpp"

namespace swarmctl::planning {
namespace {

constexpr std::uint64_t kFitTrials = 16;

// One way in which the rollouts may go. It runs in rounds: the updaters take their next slots, the
// scheduler places what fits, and then the tasks that are to stop do so. It leaves the model as it
// was.
class FitTrial {
 public:
  FitTrial(SchedulerModel& model, const std::vector<Rollout>& rollouts, std::uint64_t seed)
      : model_(model), seed_(seed) {
    for (const auto& rollout : rollouts) Begin(rollout);
  }

  std::vector<Hang> Run() {
    for (bool changed = true; changed;) {
      changed = false;
      Shuffle(updates_);
      for (auto& update : updates_) changed = TakeSlots(update) || changed;
      for (auto& update : updates_) changed = Schedule(update) || changed;
      for (const auto& task : std::exchange(stopping_, {})) {
        Add(task.service, task.node, 1, kNoNeeds);
        Add(task.service, task.node, -1, *task.made_as);
        changed = true;
      }
    }
    std::vector<Hang> hangs;
    for (const auto& update : updates_) {
      if (!update.unplaced.empty()) hangs.push_back(Explain(update));
      if (update.nowhere) hangs.push_back({update.rollout->service.name});
    }
    for (const auto& [task, count] : added_ | std::views::reverse)
      model_.Add(task.service, task.node, -count, *task.made_as);
    return hangs;
  }

 private:
  inline static const state::Service kNoNeeds;

  struct Placed {
    ServiceIndex service;
    NodeIndex node;
    const state::Service* made_as;
  };
  // A slot that needs a new task.
  struct Slot {
    std::optional<Placed> old;
    std::optional<NodeIndex> only_on;  // For a global service.
  };
  struct Update {
    const Rollout* rollout;
    ServiceIndex service;
    std::vector<Slot> outdated;  // The updater has yet to take these.
    std::vector<Slot> unplaced;
    std::int64_t taken = 0;  // Of the unplaced ones, those that hold up the updater.
    bool nowhere = false;
  };

  std::size_t Pick(std::size_t count) {
    seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;
    return (seed_ >> 33U) % count;
  }

  template <class T>
  void Shuffle(std::vector<T>& items) {
    for (auto left = items.size(); left > 1; --left) std::swap(items[left - 1], items[Pick(left)]);
  }

  void Add(ServiceIndex service, NodeIndex node, int count, const state::Service& made_as) {
    model_.Add(service, node, count, made_as);
    added_.emplace_back(Placed{service, node, &made_as}, count);
  }

  // A task stops counting against its replica cap at once, but holds its room until it has ended.
  void Stop(const Placed& task) {
    Add(task.service, task.node, -1, kNoNeeds);
    stopping_.push_back(task);
  }

  void Begin(const Rollout& rollout) {
    Update update{&rollout, *model_.Find(rollout.service.id)};
    const NodeFilter constraints({.constraints = rollout.service.needs.constraints});
    // Each task, after how many of the service's others it comes on its node.
    std::vector<std::tuple<int, Placed, bool>> tasks;
    auto shuffled = std::vector<const Rollout::Task*>();
    for (const auto& task : rollout.tasks) shuffled.push_back(&task);
    Shuffle(shuffled);
    for (const auto* task : shuffled) {
      const auto node = model_.Find(task->node);
      if (!node) continue;
      tasks.emplace_back(model_.CountOn(update.service, *node),
                         Placed{update.service, *node, &task->made_as},
                         task->outdated || !constraints.Accepts(model_.NodeAt(*node)));
      Add(update.service, *node, 1, task->made_as);
    }
    // A scale-down takes tasks from the nodes that have most.
    std::ranges::stable_sort(tasks, {}, [](const auto& task) { return std::get<0>(task); });
    std::int64_t kept = 0;
    for (const auto& [rank, task, outdated] : tasks) {
      const bool stays = rollout.on_every_node
                             ? rank == 0 && constraints.Accepts(model_.NodeAt(task.node))
                             : kept < rollout.service.replicas;
      if (!stays) {
        Stop(task);
        continue;
      }
      ++kept;
      if (!outdated || (rollout.on_every_node && !model_.IsOpen(task.node))) continue;
      update.outdated.push_back(
          {task, rollout.on_every_node ? std::optional(task.node) : std::nullopt});
    }
    if (rollout.on_every_node) {
      for (NodeIndex node = 0; node < model_.NodeCount(); ++node) {
        if (model_.IsOpen(node) && model_.CountOn(update.service, node) == 0 &&
            constraints.Accepts(model_.NodeAt(node))) {
          update.unplaced.push_back({.only_on = node});
        }
      }
      update.nowhere = kept == 0 && update.unplaced.empty();
    } else {
      update.unplaced.resize(std::min(rollout.service.replicas - kept, kMostTasksTried));
    }
    updates_.push_back(std::move(update));
  }

  bool TakeSlots(Update& update) {
    const auto most = update.rollout->parallelism;
    const auto before = update.taken;
    while (!update.outdated.empty() && (most <= 0 || update.taken < most)) {
      const auto& slot = update.unplaced.emplace_back(update.outdated.back());
      update.outdated.pop_back();
      ++update.taken;
      if (!update.rollout->service.starts_first) Stop(*slot.old);
    }
    return update.taken != before;
  }

  std::optional<NodeIndex> NodeFor(const Update& update, const Slot& slot) {
    if (slot.only_on) {
      return model_.Obstacle(update.service, *slot.only_on) ? std::nullopt : slot.only_on;
    }
    const auto candidates = model_.Candidates(update.service);
    if (candidates.empty()) return std::nullopt;
    return candidates[Pick(candidates.size())];
  }

  bool Schedule(Update& update) {
    if (update.unplaced.empty() || model_.WhyNoRoom(update.service)) return false;
    const auto& service = update.rollout->service;
    const auto before = update.unplaced.size();
    std::vector<Placed> ending;
    Shuffle(update.unplaced);
    std::erase_if(update.unplaced, [&](const Slot& slot) {
      const auto node = NodeFor(update, slot);
      if (!node) return false;
      Add(update.service, *node, 1, model_.ServiceAt(update.service));
      if (slot.old) --update.taken;
      if (slot.old && service.starts_first) ending.push_back(*slot.old);
      if (service.mode == state::Mode::kJob) ending.push_back({update.service, *node, &service});
      return true;
    });
    for (const auto& task : ending) Stop(task);
    return update.unplaced.size() != before;
  }

  std::optional<SkipReason> ObstacleTo(const Update& update, const Slot& slot) const {
    return slot.only_on ? model_.Obstacle(update.service, *slot.only_on)
                        : model_.WhyNoRoom(update.service);
  }

  Hang Explain(const Update& update) {
    const auto& slot =
        *std::ranges::max_element(update.unplaced, {}, [](const Slot& one) { return !!one.old; });
    Hang hang{.service = update.rollout->service.name,
              .obstacle = ObstacleTo(update, slot).value_or(SkipReason::kNoCapacity),
              .tasks = std::ssize(update.unplaced) + std::ssize(update.outdated)};
    if (slot.old && update.rollout->service.starts_first) {
      model_.Add(update.service, slot.old->node, -1, *slot.old->made_as);
      hang.blocked_by_old_task = !ObstacleTo(update, slot);
      model_.Add(update.service, slot.old->node, 1, *slot.old->made_as);
    }
    return hang;
  }

  SchedulerModel& model_;
  std::vector<std::pair<Placed, int>> added_;
  std::uint64_t seed_;
  std::vector<Update> updates_;
  std::vector<Placed> stopping_;
};

}  // namespace

bool CompetesForRoom(const Rollout& rollout) {
  const auto& service = rollout.service;
  return !state::Resources().Covers(service.reservation) || !service.host_ports.empty() ||
         service.most_per_node;
}

std::vector<Hang> FindHangs(state::Snapshot others, const std::vector<Rollout>& rollouts) {
  for (const auto& rollout : rollouts) {
    others.workloads.push_back(std::make_shared<state::Workload>(state::Workload{rollout.service}));
  }
  const auto trials = std::ranges::any_of(rollouts, CompetesForRoom) ? kFitTrials : 1;
  std::map<std::string, std::pair<Hang, std::uint64_t>> seen;
  SchedulerModel model(others);
  for (std::uint64_t seed = 1; seed <= trials; ++seed) {
    for (const auto& hang : FitTrial(model, rollouts, seed).Run()) {
      ++seen.try_emplace(hang.service, hang, 0).first->second.second;
    }
  }
  std::vector<Hang> hangs;
  for (const auto& [name, found] : seen) {
    hangs.emplace_back(found.first).certain = found.second == trials;
  }
  return hangs;
}

}  // namespace swarmctl::planning
