#pragma once

#include <optional>

#include "planning/drain/drain_progress.hpp"
#include "reconcilers/control.hpp"
#include "reconcilers/node/node_writer.hpp"
#include "reconcilers/shared/context.hpp"

namespace swarmctl::reconcilers {

// Before its timeout, a start-first drain leaves this long for Swarm to stop whatever remains.
Duration DrainMargin(Duration timeout);

// One node's drain, from the request to the answer. Its progress is read from the node each time:
// active, paused while its services move, then drained while the rest stop.
class NodeDrain {
 public:
  // `started` is when the request came. A record in the node's spec takes precedence: then this
  // resumes an earlier leader's drain.
  NodeDrain(const Context& context, telemetry::Log log, const state::Node& node, bool by_itself,
            Time started);
  ~NodeDrain();

  // Fails if another caller is still waiting.
  bool Join(std::stop_token caller, const Reply<DrainReport>& reply);
  void Step(Finish finish);
  void Refuse(const Refused& refusal);
  // Ends it without touching the node.
  void Cancel(const std::string& why);

  bool Ended() const { return ended_; }
  bool ByItself() const { return record_.by_itself; }
  Status::Drain Describe() const;

 private:
  void RecallInterruptions();
  void ReadServices(state::Tasks on_node, const Finish& finish);
  void Advance(const Finish& finish);
  void Evacuate(const Finish& finish);
  void Plan(const Finish& finish);
  void AwaitReplacements(const state::Node* node, const Finish& finish);
  void Write(NodeChoice choose, const Finish& finish);
  bool Gathered() const;
  bool WaitsFor(const state::ServiceId& service, const Evacuation& evacuation);
  Evacuation& OpenEvacuation();
  Time Cutoff() const;
  void Warn(const std::string& warning);
  void Report();

  const Context& context_;
  telemetry::Log log_;
  state::NodeId id_;
  std::string hostname_;
  Time started_;
  Time deadline_;
  state::DrainRecord record_;
  std::optional<state::Version> since_;  // Of the first reading.
  std::optional<DrainProgress> progress_;
  std::optional<Time> stuck_since_;
  std::vector<std::string> warnings_;
  std::string last_error_;
  std::stop_token caller_;
  Reply<DrainReport> reply_;
  std::optional<DrainReport> report_;
  bool drain_seen_ = false;  // The node has been seen set to drain.
  bool ended_ = false;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
