#include "reconcilers/work/orders.hpp"

namespace swarmctl::reconcilers {

void Orders::Give(const planning::Move& move, Time now) {
  open_.emplace(move.service, Order{move, now, now});
  queues_.Wake(move.service);
}

void Orders::CancelAll() {
  cancelled_ = true;
  for (const auto& [service, order] : open_) queues_.Wake(service);
}

void Orders::NoteRetiring(const state::ServiceId& service) {
  const auto order = open_.find(service);
  if (order != open_.end() && !std::exchange(order->second.retiring, true)) queues_.WakePass();
}

void Orders::Postpone(const state::ServiceId& service, Time now) {
  if (open_.contains(service)) open_.at(service).postponed = now;
}

void Orders::NoteHarm(const state::ServiceId& service, const planning::Harm& harm) {
  if (open_.contains(service)) open_.at(service).warnings.push_back(harm.warning);
}

void Orders::NoteForceUpdate(const state::ServiceId& service, std::int64_t counter) {
  if (open_.contains(service)) open_.at(service).force_update = counter;
}

void Orders::NoteForceUpdateShown(const state::ServiceId& service) {
  if (open_.contains(service)) open_.at(service).force_update_shown = true;
}

void Orders::End(const state::ServiceId& service, OrderResult result) {
  auto order = open_.extract(service);
  if (order.empty()) return;
  result.move = std::move(order.mapped().move);
  result.warnings = std::move(order.mapped().warnings);
  results_.push_back(std::move(result));
  queues_.WakePass();
}

const Order* Orders::Find(const state::ServiceId& service) const {
  const auto order = open_.find(service);
  return order == open_.end() ? nullptr : &order->second;
}

}  // namespace swarmctl::reconcilers
