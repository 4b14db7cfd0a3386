#include "planning/drain/node_spec.hpp"

#include <utility>

#include "base/text.hpp"

namespace swarmctl::planning {

using state::Availability;

namespace {

void SetDrain(NodeSpec& spec) {
  spec.availability = Availability::kDrain;
  if (spec.records.drain->by_itself) spec.records.drained_from = spec.records.drain->was;
}

void NotePurpose(DrainPurpose purpose, Availability was, state::NodeRecords& records) {
  if (purpose.kind == DrainPurpose::Kind::kRetire) records.retired = true;
  if (purpose.kind == DrainPurpose::Kind::kRound && !records.round)
    records.round = {was, purpose.force};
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
  if (spec.availability != Availability::kDrain && !records.drain) records.retired = false;
  if (!upkeep.note_down || node.state == state::NodeState::kReady) {
    records.down.reset();
  } else if (node.state == state::NodeState::kDown && !records.down) {
    records.down = {node.updated};
  }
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

NodeSpec WithDrainBegun(const state::Node& node, state::DrainRecord record, bool at_once,
                        DrainPurpose purpose) {
  auto spec = SpecOf(node);
  if (spec.records.drain || spec.availability == Availability::kDrain) return spec;
  record.was = node.MeantActive() ? Availability::kActive : node.availability;
  spec = {Availability::kPause,
          {.drain = std::move(record),
           .pending = spec.records.pending,
           .round = spec.records.round,
           .down = spec.records.down}};
  NotePurpose(purpose, spec.records.drain->was, spec.records);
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
    drain->waits = record.waits;
  }
  return spec;
}

NodeSpec WithDrainEnded(const state::Node& node) {
  auto spec = SpecOf(node);
  spec.records.drain.reset();
  return spec;
}

NodeSpec WithNodePutBack(const state::Node& node) {
  const auto& records = node.records;
  if (!node.BeingDrained()) return WithDrainEnded(node);
  return {records.drain->was,
          {.pending = records.pending, .round = records.round, .down = records.down}};
}

NodeSpec WithOperatorsDrain(const state::Node& node, DrainPurpose purpose) {
  auto spec = SpecOf(node);
  spec.records.drained_from.reset();
  if (spec.records.drain) spec.records.drain->by_itself = false;
  if (node.BeingDrained() || node.availability == Availability::kDrain)
    NotePurpose(purpose, Availability::kDrain, spec.records);
  return spec;
}

NodeSpec WithRoundEnded(const state::Node& node) {
  auto spec = SpecOf(node);
  const auto mark = std::exchange(spec.records.round, {});
  if (!mark || mark->was == Availability::kDrain) return spec;
  // A manager may have been made active so that its controller could start.
  const bool as_we_left_it = node.role == state::Role::kManager
                                 ? node.availability != Availability::kDrain
                                 : node.BeingDrained() || node.availability == Availability::kDrain;
  if (as_we_left_it) spec.availability = mark->was;
  spec.records.drain.reset();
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
  return NodeSpec{*restored,
                  {.pending = records.pending, .round = records.round, .down = records.down}};
}

}  // namespace swarmctl::planning
