// What a drain that waits does when moves fail: it tries again, and in the end it gives up.
#include <algorithm>

#include "planning/model/admission.hpp"
#include "planning/model/staying.hpp"
#include "reconcilers/node/node_drain.hpp"

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kLongestRetryDelay = std::chrono::minutes(2);
// For the writes that send services back. Swarm may refuse every update of one.
constexpr Duration kTimeToSendBack = std::chrono::seconds(40);
constexpr Duration kEngineSilence = std::chrono::seconds(10);

}  // namespace

// The answer normally follows the write that puts the node back.
void NodeDrain::AnswerIfEngineIsLost() {
  in_.loop.After(kEngineSilence, deadline_timer_.Reset(), [this] {
    if (last_error_.empty() && in_.loop.Now() < observed_at_ + kEngineSilence)
      return AnswerIfEngineIsLost();
    AnswerNow();
  });
}

// Failures count only since a task of the service last left. A drain that waits never runs out of
// tries, since room may come, but it makes them further and further apart.
void NodeDrain::RetryFailedMoves(const planning::DrainProgress& before) {
  std::vector<state::ServiceId> failed;
  for (const auto& [id, count] : progress_->on_node) {
    if (Work().MethodFor(id) != planning::DrainMethod::kOverlap) continue;
    if (before.on_node.contains(id) && count < before.on_node.at(id))
      in_.drains.Forgive(id_, id, 0);
    if (Work().FailedMoves(id) >= planning::kMostFailedMoves) failed.push_back(id);
  }
  if (!record_.waits || failed.empty()) return;
  if (!retry_at_) retry_at_ = in_.loop.Now() + retry_after_;
  if (in_.loop.Now() < *retry_at_) return;
  for (const auto& id : failed) in_.drains.Forgive(id_, id, planning::kMostFailedMoves - 1);
  retry_at_.reset();
  retry_after_ = std::min(2 * retry_after_, kLongestRetryDelay);
}

// A task in a crash loop runs part of the time, so a failure is forgotten only once the drain is
// done with its service.
void NodeDrain::WatchFailures() {
  for (const auto& [id, error] : progress_->lost) {
    if (!error.empty() && !in_.store.NodesMayReturn())
      failing_since_.try_emplace(id, in_.loop.Now());
  }
  std::erase_if(failing_since_, [&](const auto& entry) {
    return std::ranges::count(progress_->remaining, in_.store.NameOf(entry.first),
                              &Remaining::service) == 0;
  });
}

void NodeDrain::GiveUp() {
  failure_ = MakeReport();
  gave_up_at_ = in_.loop.Now();
  const bool late = gave_up_at_ >= schedule_.deadline;
  failure_->status = late ? DrainStatus::kTimedOut : DrainStatus::kDegraded;
  in_.drains.StopMoving(id_);
  const auto* node = in_.store.Find(id_);
  if (node == nullptr || !node->BeingDrained()) return;
  failure_->put_back = true;
  failure_->kept.clear();
  std::set<state::ServiceId> back;
  for (const auto& [id, count] : record_.wanted) {
    const auto* workload = in_.store.Find(id);
    if (workload == nullptr) continue;
    if (workload->service.move && !workload->service.Kept()) in_.drains.CallOff(id);
    const bool stopped_first = Work().MethodFor(id) != planning::DrainMethod::kOverlap;
    if (stopped_first && (progress_->lost.contains(id) || failing_since_.contains(id)))
      back.insert(id);
  }
  if (node->records.drain->was == state::Availability::kActive && in_.store.NodeIsUp(id_))
    in_.drains.SendBack(id_, std::move(back));
}

bool NodeDrain::HiddenWriterMayRun() const {
  return std::ranges::any_of(record_.wanted, [&](const auto& entry) {
    const auto* workload = in_.store.Find(entry.first);
    if (workload == nullptr || !planning::NeedsSoleWriter(workload->service)) return false;
    const auto stop = Work().unseen_stops.find(workload->service.name);
    return stop != Work().unseen_stops.end() && in_.loop.Now() < stop->second;
  });
}

void NodeDrain::AddFactsOfWaiting(planning::DrainFacts& facts) const {
  for (const auto& [id, error] : progress_->lost) {
    const auto since = failing_since_.find(id);
    if (since != failing_since_.end() && !error.empty())
      facts.failing_since = std::min(since->second, facts.failing_since.value_or(Time::max()));
  }
  // A move that waits for room stays open, and gets it when the node is active.
  const bool sending = std::ranges::any_of(Work().to_send_back, [&](const state::ServiceId& id) {
    const auto* workload = in_.store.Find(id);
    return workload != nullptr && (!workload->service.move || in_.moves.Has(id));
  });
  facts.may_put_back = facts.now >= gave_up_at_ + writer_stop_ && !HiddenWriterMayRun() &&
                       !in_.holds.Excluded(id_) &&
                       (!sending || facts.now >= gave_up_at_ + kTimeToSendBack);
}

}  // namespace swarmctl::reconcilers
