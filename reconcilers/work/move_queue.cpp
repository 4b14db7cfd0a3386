#include "reconcilers/work/move_queue.hpp"

namespace swarmctl::reconcilers {

void MoveQueue::Give(planning::MoveIntent intent, Time now) {
  const auto service = intent.move.service;
  intent.given = now;
  intent.deadline = now + kTimeToBegin;
  const auto& given = of_pass_.emplace(service, OpenIntent{std::move(intent)}).first->second;
  given.with_data ? copy_(given.move) : queues_.Wake(service);
}

void MoveQueue::CancelPass() {
  cancelled_ = true;
  for (const auto& [service, intent] : of_pass_) queues_.Wake(service);
}

void MoveQueue::Offer(const planning::MoveIntent& intent) {
  const auto& move = intent.move;
  if (of_drains_.insert_or_assign({move.service, move.from}, intent).second)
    queues_.Wake(move.service);
}

void MoveQueue::Withdraw(const state::ServiceId& service, const state::NodeId& node) {
  of_drains_.erase({service, node});
}

void MoveQueue::WithdrawAll(const state::NodeId& node) {
  std::erase_if(of_drains_, [&](const auto& entry) { return entry.first.second == node; });
}

std::vector<planning::MoveIntent> MoveQueue::For(const state::ServiceId& service) const {
  std::vector<planning::MoveIntent> intents;
  if (of_pass_.contains(service) && !of_pass_.at(service).with_data)
    intents.push_back(static_cast<const planning::MoveIntent&>(of_pass_.at(service)));
  for (auto entry = of_drains_.lower_bound({service, {}});
       entry != of_drains_.end() && entry->first.first == service; ++entry)
    intents.push_back(entry->second);
  return intents;
}

OpenIntent* MoveQueue::Find(const state::ServiceId& service) {
  const auto found = of_pass_.find(service);
  return found == of_pass_.end() ? nullptr : &found->second;
}

void MoveQueue::NoteRetiring(const state::ServiceId& service) {
  auto* intent = Find(service);
  if (intent != nullptr && !std::exchange(intent->retiring, true)) queues_.WakePass();
}

void MoveQueue::End(const state::ServiceId& service, IntentResult result) {
  if (const auto* intent = Find(service); intent != nullptr && !intent->with_data)
    EndCopy(service, std::move(result));
}

void MoveQueue::EndCopy(const state::ServiceId& service, IntentResult result) {
  auto intent = of_pass_.extract(service);
  if (intent.empty()) return;
  result.move = std::move(intent.mapped().move);
  result.warnings = std::move(intent.mapped().warnings);
  results_.push_back(std::move(result));
  queues_.WakePass();
}

}  // namespace swarmctl::reconcilers
