#pragma once

#include <list>
#include <map>
#include <memory>

#include "reconcilers/node/node_drain.hpp"

namespace swarmctl::reconcilers {

// Makes every write to a node: drains, holds, and the record of a pass that it is owed.
class NodeReconciler {
 public:
  NodeReconciler(const Context& context, telemetry::Log log);

  // Call after each change to the store's nodes. Tracks new workers, resumes recorded drains, and
  // queues each node whose spec is not as it should be.
  void Notice();
  void Reconcile(const state::NodeId& id, Finish finish);

  void Drain(Target target, std::stop_token caller, Reply<DrainReport> reply);
  void Undrain(Target target, std::stop_token caller, Reply<UndrainReport> reply);
  // Answers every caller that is waiting.
  void RefuseAll(const Refused& refusal);

  std::vector<Status::Drain> Drains() const;
  bool Busy() const;

 private:
  struct Lookup {
    std::stop_token caller;
    std::function<void(const Refused&)> refuse;
  };
  struct UndrainRequest {
    bool by_itself;
    std::stop_token caller;
    Reply<UndrainReport> reply;
  };

  void Resolve(Target target, Lookup lookup, std::function<void(const state::Node&)> then);
  void UndoDrain(const state::NodeId& id, const Finish& finish);
  NodeSpec AtRest(const state::Node& node) const;

  const Context& context_;
  telemetry::Log log_;
  std::list<Lookup> lookups_;
  std::map<state::NodeId, std::unique_ptr<NodeDrain>> drains_;
  std::multimap<state::NodeId, UndrainRequest> undrains_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
