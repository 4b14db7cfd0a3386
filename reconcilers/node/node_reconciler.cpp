#include "reconcilers/node/node_reconciler.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::reconcilers {

NodeReconciler::NodeReconciler(const Context& context, telemetry::Log log)
    : context_(context), log_(std::move(log)) {}

void NodeReconciler::Notice() {
  const auto stabilizing = context_.board.workers->Observe(context_.store, context_.loop.Now());
  if (!stabilizing.empty()) {
    json::array hostnames;
    for (const auto& id : stabilizing) hostnames.emplace_back(context_.store.HostnameOf(id));
    log_.Info("new nodes detected; stabilizing",
              {{"nodes", std::move(hostnames)},
               {"delay", FormatDuration(context_.settings.stabilization_delay)}});
  }
  if (!context_.board.workers->All().empty()) context_.WakePass();

  for (const auto& [id, node] : context_.store.Nodes()) {
    if (!node->unreadable.empty()) continue;
    const bool resumable =
        node->records.drain && node->availability != state::Availability::kActive;
    if (resumable && !drains_.contains(id) && !context_.board.unsettled.contains(id)) {
      drains_[id] = std::make_unique<NodeDrain>(context_, log_, *node, false, context_.loop.Now());
      context_.Wake(id);
    } else if (!drains_.contains(id) && AtRest(*node) != SpecOf(*node)) {
      context_.Wake(id);
    }
  }
}

// What a node's spec should be while we are not draining it.
NodeSpec NodeReconciler::AtRest(const state::Node& node) const {
  const auto& board = context_.board;
  NodeUpkeep upkeep{.wants_hold = board.Claimed(node.id, true),
                    .exposed = board.Claimed(node.id, false)};
  // A worker that has left may never return to be paid, and must not carry the label for ever.
  const bool left =
      node.availability == state::Availability::kDrain || node.state == state::NodeState::kDown;
  if (!context_.settings.dry_run) upkeep.owed = !left && board.workers->All().contains(node.id);
  return WithUpkeep(node, upkeep);
}

void NodeReconciler::Reconcile(const state::NodeId& id, Finish finish) {
  if (undrains_.contains(id)) return UndoDrain(id, finish);
  if (const auto drain = drains_.find(id); drain != drains_.end()) {
    if (!drain->second->Ended()) return drain->second->Step(std::move(finish));
    drains_.erase(drain);
    context_.WakePass();
  }
  const auto* node = context_.store.Find(id);
  const bool settled = !context_.board.unsettled.contains(id);
  if (settled && (node == nullptr || !node->unreadable.empty() || AtRest(*node) == SpecOf(*node))) {
    return finish(Done());
  }
  WriteNode(context_, id, std::bind_front(&NodeReconciler::AtRest, this), scope_.Token(),
            [this, finish](const Result<void>& written) {
              if (!written) return finish(Retry{written.error()});
              Notice();
              finish(Done());
            });
}

// The nodes are read first: the caller may have joined, or rejoined, since the last relist.
void NodeReconciler::Resolve(Target target, Lookup lookup,
                             std::function<void(const state::Node&)> then) {
  const auto entry = lookups_.insert(lookups_.end(), std::move(lookup));
  ++context_.board.resolving;
  const auto scope = std::make_shared<Scope>();
  const auto resolve = [=, this, alive = scope_.Token()](const Result<void>& read) {
    if (alive.stop_requested()) return;
    scope->Reset();
    const auto request = std::move(*entry);
    lookups_.erase(entry);
    --context_.board.resolving;
    auto found = ResolveTarget(context_.store, target);
    auto* refusal = std::get_if<Refused>(&found);
    if (refusal == nullptr) return then(*context_.store.Find(std::get<state::NodeId>(found)));
    if (!read) *refusal = {Refusal::kUnavailable, "cannot list the nodes: " + read.error().message};
    if (!request.caller.stop_requested()) request.refuse(*refusal);
  };
  context_.cluster.ReadNodes(scope->Token(), resolve);
  context_.loop.After(DrainMargin(context_.settings.drain_timeout), scope->Token(),
                      [resolve] { resolve(Error{"no answer in time", ErrorKind::kTimeout}); });
}

void NodeReconciler::Drain(Target target, std::stop_token caller, Reply<DrainReport> reply) {
  const bool by_itself = std::holds_alternative<Caller>(target);
  const auto started = context_.loop.Now();
  Resolve(std::move(target), {caller, reply}, [=, this](const state::Node& node) {
    const auto conflict = [&](const std::string& why) {
      if (!caller.stop_requested()) reply(Refused{Refusal::kConflict, Quote(node.hostname) + why});
    };
    if (node.id == context_.gate.Self()) {
      return conflict(" is the leader: draining it would stop this controller");
    }
    if (!node.unreadable.empty()) return conflict(" cannot be drained: its " + node.unreadable);
    if (undrains_.contains(node.id)) return conflict(" is being undrained");
    auto& drain = drains_[node.id];
    if (drain && drain->Ended()) drain.reset();
    if (!drain) drain = std::make_unique<NodeDrain>(context_, log_, node, by_itself, started);
    context_.Wake(node.id);
    if (!drain->Join(caller, reply)) conflict(" is being drained, and another caller is waiting");
  });
}

void NodeReconciler::Undrain(Target target, std::stop_token caller, Reply<UndrainReport> reply) {
  const bool by_itself = std::holds_alternative<Caller>(target);
  Resolve(std::move(target), {caller, reply}, [=, this](const state::Node& node) {
    undrains_.emplace(node.id, UndrainRequest{by_itself, caller, reply});
    context_.Wake(node.id);
  });
}

void NodeReconciler::UndoDrain(const state::NodeId& id, const Finish& finish) {
  const auto request = undrains_.lower_bound(id);
  const auto refusal = std::make_shared<std::optional<Refused>>();
  const auto choose = [this, refusal,
                       by_itself = request->second.by_itself](const state::Node& node) {
    const auto drain = drains_.find(node.id);
    auto spec = WithDrainUndone(node, by_itself);
    if (by_itself && drain != drains_.end() && !drain->second->ByItself()) {
      spec =
          Refused{Refusal::kConflict, Quote(node.hostname) + " is being drained by someone else"};
    }
    const auto* refused = std::get_if<Refused>(&spec);
    *refusal = refused == nullptr ? std::nullopt : std::optional(*refused);
    return refused == nullptr ? std::get<NodeSpec>(spec) : SpecOf(node);
  };
  WriteNode(context_, id, choose, scope_.Token(), [=, this](const Result<void>& written) {
    const auto asked = std::move(undrains_.extract(request).mapped());
    const auto* node = context_.store.Find(id);
    if (!written) *refusal = {Refusal::kUnavailable, written.error().message};
    if (node == nullptr) *refusal = {Refusal::kNoSuchNode, "the node has been removed"};
    if (!*refusal) {
      log_.Info("undrained", {{"node", id.text}, {"hostname", node->hostname}});
      if (drains_.contains(id)) drains_[id]->Cancel("the node was undrained");
    }
    finish(RequeueAfter());
    if (asked.caller.stop_requested()) return;
    if (*refusal) return asked.reply(**refusal);
    asked.reply(UndrainReport{id.text, node->hostname, std::string(Name(node->availability))});
  });
}

void NodeReconciler::RefuseAll(const Refused& refusal) {
  scope_.Reset();
  for (const auto& lookup : std::exchange(lookups_, {})) {
    if (!lookup.caller.stop_requested()) lookup.refuse(refusal);
  }
  for (const auto& [id, request] : std::exchange(undrains_, {})) {
    if (!request.caller.stop_requested()) request.reply(refusal);
  }
  for (const auto& [id, drain] : drains_) drain->Refuse(refusal);
}

std::vector<Status::Drain> NodeReconciler::Drains() const {
  std::vector<Status::Drain> drains;
  for (const auto& [id, drain] : drains_) {
    if (!drain->Ended()) drains.push_back(drain->Describe());
  }
  return drains;
}

bool NodeReconciler::Busy() const {
  return !drains_.empty() || !undrains_.empty() || !lookups_.empty() ||
         std::ranges::any_of(context_.store.Nodes(), [&](const auto& entry) {
           const auto& node = *entry.second;
           return node.unreadable.empty() && AtRest(node) != SpecOf(node);
         });
}

}  // namespace swarmctl::reconcilers
