#include "planning/drain/node_spec.hpp"

#include "base/text.hpp"

namespace swarmctl::planning {

using state::Availability;

namespace {

void SetDrain(NodeSpec& spec) {
  spec.availability = Availability::kDrain;
  if (spec.records.drain->by_itself) spec.records.drained_from = spec.records.drain->was;
}

// The availability that the node had before it drained itself. Nothing if the one that it has now
// is not the one that we set for that drain, since then an operator chose it.
std::optional<Availability> BeforeOwnDrain(const state::Node& node) {
  const auto& records = node.records;
  if (node.availability == Availability::kDrain) return records.drained_from;
  if (records.drain && records.drain->by_itself && !records.drained_from) return records.drain->was;
  return std::nullopt;
}

}  // namespace

NodeSpec WithUpkeep(const state::Node& node, const NodeUpkeep& upkeep) {
  auto spec = SpecOf(node);
  if (upkeep.unsafe_to_update && spec.availability == Availability::kActive) return spec;
  auto& records = spec.records;
  if (spec.availability != Availability::kPause) records.held = false;
  if (spec.availability != Availability::kDrain) records.drained_from.reset();
  // Someone activated it in the middle of a drain.
  if (spec.availability == Availability::kActive) records.drain.reset();
  records.pending = upkeep.pending.value_or(records.pending);

  if (records.held && !upkeep.excluded) {
    records.held = false;
    spec.availability = Availability::kActive;
  } else if (upkeep.wants_hold && spec.availability == Availability::kActive) {
    records.held = true;
    spec.availability = Availability::kPause;
  }
  return spec;
}

NodeSpec WithDrainBegun(const state::Node& node, state::DrainRecord record, bool at_once) {
  auto spec = SpecOf(node);
  if (spec.records.drain || spec.availability == Availability::kDrain) return spec;
  record.was = node.MeantActive() ? Availability::kActive : node.availability;
  spec = {Availability::kPause, {.drain = std::move(record), .pending = spec.records.pending}};
  if (at_once) SetDrain(spec);
  return spec;
}

NodeSpec WithDrainSet(const state::Node& node) {
  auto spec = SpecOf(node);
  if (spec.records.drain && spec.availability == Availability::kPause) SetDrain(spec);
  return spec;
}

NodeSpec WithDrainTerms(const state::Node& node, const state::DrainRecord& record) {
  auto spec = SpecOf(node);
  if (auto& drain = spec.records.drain) {
    drain->deadline = record.deadline;
    drain->timeout = record.timeout;
    drain->local_data = record.local_data;
  }
  return spec;
}

NodeSpec WithDrainEnded(const state::Node& node) {
  auto spec = SpecOf(node);
  spec.records.drain.reset();
  return spec;
}

NodeSpec WithOperatorsDrain(const state::Node& node) {
  auto spec = SpecOf(node);
  spec.records.drained_from.reset();
  if (spec.records.drain) spec.records.drain->by_itself = false;
  return spec;
}

Answer<NodeSpec> WithDrainUndone(const state::Node& node, bool by_itself) {
  const auto& records = node.records;
  if (node.MeantActive()) return WithDrainEnded(node);
  const auto restored = by_itself ? BeforeOwnDrain(node) : Availability::kActive;
  if (!restored) {
    return Refused{Refusal::kConflict, Quote(node.hostname) + " was set to " +
                                           std::string(Name(node.availability)) +
                                           " by someone else"};
  }
  return NodeSpec{*restored, {.pending = records.pending}};
}

}  // namespace swarmctl::planning
