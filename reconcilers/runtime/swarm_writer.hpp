#pragma once

#include <set>

#include "informers/cluster_informer.hpp"
#include "planning/drain/node_spec.hpp"
#include "reconcilers/runtime/leader_gate.hpp"

namespace swarmctl::reconcilers {

// The reconcilers' only way to change Swarm. A reconcile can outlast the lease that it began under,
// so each write asks the leader gate again.
class SwarmWriter {
 public:
  using NodeChoice = std::function<planning::NodeSpec(const state::Node&)>;

  SwarmWriter(clients::Engine& engine, const LeaderGate& gate, informers::ClusterInformer& cluster)
      : engine_(engine), gate_(gate), cluster_(cluster) {}

  // Succeeds only if the service is still as it was read.
  void WriteService(const state::Service& service, json::object spec, std::stop_token stop,
                    Callback<void> then);

  // Reads the node, writes what `choose` makes of it if that differs, and reads it into the store
  // again. A node that is gone is no error.
  void WriteNode(const state::NodeId& id, NodeChoice choose, std::stop_token stop,
                 Callback<void> then);

  // The same for what a copy changes in a node's spec.
  using NodeEdit = std::function<void(const state::Node&, json::object& spec)>;
  void EditNode(const state::NodeId& id, NodeEdit edit, std::stop_token stop, Callback<void> then);

  // Swarm itself refuses unless the node is a worker that is down.
  void RemoveNode(const state::NodeId& id, std::stop_token stop, Callback<void> then);

  // Each is no error if it has been done already.
  void SaveSpec(const state::SavedSpecId& id, json::object spec, std::stop_token stop,
                Callback<void> then);
  void RemoveConfig(std::string_view name, std::stop_token stop, Callback<void> then) {
    Remove("configs", name, std::move(stop), std::move(then));
  }
  // `kind` is as in the Engine's paths: "services".
  void Create(std::string_view kind, json::object spec, std::stop_token stop, Callback<void> then);
  void Remove(std::string_view kind, std::string_view name, std::stop_token stop,
              Callback<void> then);

  // Succeeds only if the config is still as it was read, or still missing.
  void WriteConfig(const state::OwnConfig& read, std::string_view label, const json::object& record,
                   std::stop_token stop, Callback<void> then);

  // Reads the config, and writes the record that `edit` makes of it, if any.
  void UpdateRecord(
      std::string_view name, std::string_view label,
      const std::function<Result<std::optional<json::object>>(const state::OwnConfig&)>& edit,
      const std::stop_token& stop, const Callback<void>& then);

  // A write to the node may have been applied although the store does not show it.
  bool Unconfirmed(const state::NodeId& id) const { return unconfirmed_.contains(id); }

 private:
  Result<void> MayWrite() const;
  using SpecEdit =
      std::function<Result<std::optional<json::object>>(const state::Node&, JsonView spec)>;
  void UpdateNode(const state::NodeId& id, SpecEdit edit, std::stop_token stop,
                  Callback<void> then);

  clients::Engine& engine_;
  const LeaderGate& gate_;
  informers::ClusterInformer& cluster_;
  std::set<state::NodeId> unconfirmed_;
};

}  // namespace swarmctl::reconcilers
