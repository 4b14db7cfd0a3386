#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "planning/health/slots.hpp"
#include "planning/move/move_action.hpp"
#include "planning/move/move_start.hpp"

namespace swarmctl::planning {

// While a service is unplaceable it can start no task, so those steps are polled fastest.
inline constexpr Duration kMarkPoll = std::chrono::milliseconds(20);
inline constexpr Duration kLongestCleanUp = std::chrono::seconds(30);
inline constexpr std::string_view kNoAddress = "its overlay network has no free address";

// A node needs an address of its own on each overlay network that its tasks use.
inline bool NodeHasNoAddress(std::string_view task_error) {
  return task_error.find("node is missing network attachments") != std::string_view::npos;
}

// One look at an open move: the questions that several of its steps ask, and the writes they share.
class MoveView {
 public:
  explicit MoveView(const MoveFacts& facts)
      : facts_(facts),
        record_(facts.workload.service.move->record),
        slots_(SlotsOf(facts.workload, facts.store, record_.since)) {
    record_.owner_wrote = facts.workload.service.move->OwnerWrote();
    NoteTasksWithoutAddress();
  }

 protected:
  using enum state::Abandonment::Reason;

  const state::Service& Service() const { return facts_.workload.service; }
  template <class Test>
  std::int64_t Count(Test test) const {
    return std::ranges::count_if(slots_, test);
  }
  bool AnyTwin() const { return Count(&Slot::twinned) > 0; }
  bool Settling() const { return facts_.unchanged_for < kOrchestratorLag; }
  // Even a move that is late gives Swarm time to act on the last write.
  bool Patient() const { return !facts_.late || facts_.unchanged_for < kLongestCleanUp; }
  bool NodesMayReturn() const { return facts_.store.NodesMayReturn(); }
  // Another move has paused a node for a moment, so what fits nowhere now may soon fit there.
  bool RoomMayReturn() const {
    const auto held = [&](const auto& entry) {
      return entry.second->records.held && !Among(record_.from, entry.first);
    };
    return NodesMayReturn() || (ForDrain() && std::ranges::any_of(facts_.store.Nodes(), held));
  }
  bool ForDrain() const {
    return std::ranges::any_of(record_.from, [&](auto& id) { return facts_.leaving.contains(id); });
  }
  std::int64_t OnLeavingNodes() const {
    return Count([&](const Slot& slot) { return slot.live && facts_.leaving.contains(slot.node); });
  }
  std::vector<state::NodeId> LeavingHolders() const {
    std::vector<state::NodeId> nodes;
    std::ranges::copy_if(facts_.leaving, std::back_inserter(nodes),
                         [&](const auto& node) { return CountLiveOn(slots_, {node}) > 0; });
    return nodes;
  }
  std::string FirstError() const {
    for (const auto& slot : slots_) {
      if (!slot.error.empty() && !(slot.Unplaceable() && (Settling() || NodesMayReturn())))
        return slot.error;
      if (!slot.crash.empty()) return slot.crash;
    }
    return "";
  }

  WaitFor Poll() const { return planning::Poll(facts_); }

  WriteMove Retire() const {
    auto write = Advance(record_, state::MoveStep::kRetire);
    write.record.extra = 0;
    return write;
  }

  WriteMove Abandon(state::Abandonment::Reason reason, std::string task_error = {}) {
    if (!record_.abandoned) record_.abandoned = state::Abandonment{reason, std::move(task_error)};
    return Retire();
  }

  std::int64_t Surplus() const { return Count(&Slot::live) - record_.Written(); }

  // Swarm's orchestrator can lose a race with its own scheduler, and does not retry the removal.
  // The slot that it missed would pass for a marked one, and the next scale-down would take two.
  std::optional<WriteMove> ScaleDownAgain() const {
    if (Surplus() <= 0 || Settling() || facts_.late) return std::nullopt;
    if (Count(&Slot::GoesFirst) >= Surplus()) return Advance(record_, record_.step);
    auto write = Advance(record_, state::MoveStep::kAdd);
    write.record.extra += Surplus();
    return write;
  }

  const MoveFacts& facts_;
  state::MoveRecord record_;
  std::vector<Slot> slots_;

 private:
  // A task for which its network has no address left stays `new`, and Swarm gives it no error.
  void NoteTasksWithoutAddress() {
    auto left = std::ranges::count_if(facts_.workload.tasks, [&](const state::Task& task) {
      return task.Wanted() && task.node.Empty() && task.state == state::TaskState::kNew &&
             facts_.wall_now - task.created > kOrchestratorLag;
    });
    // A marked slot's twin is such a task too, but that slot has a node.
    if (AnyTwin()) return;
    for (auto& slot : slots_) {
      if (slot.live && slot.node.Empty() && slot.error.empty() && left-- > 0)
        slot.error = kNoAddress;
    }
  }
};

}  // namespace swarmctl::planning
