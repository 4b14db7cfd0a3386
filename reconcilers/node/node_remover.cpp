#include "reconcilers/node/node_remover.hpp"

namespace swarmctl::reconcilers {

void NodeRemover::Notice() {
  std::erase_if(sent_, [&](const auto& entry) {
    const auto* node = in_.store.Find(entry.first);
    if (node == nullptr) in_.events.Record(entry.second);
    return node == nullptr || node->state != state::NodeState::kDown;
  });
  const auto now = in_.loop.Now();
  planning::RemovalFacts facts{.reap_after = in_.settings.reap_after,
                               .now = in_.loop.WallNow(),
                               .in_round = in_.rounds.Unfinished()};
  const auto earlier = std::exchange(down_since_, {});
  for (const auto& [id, node] : in_.store.Nodes()) {
    if (node->state != state::NodeState::kDown) continue;
    down_since_[id] = earlier.contains(id) ? earlier.at(id) : now;
    facts.seen_down[id] = now - down_since_[id];
  }
  const auto known = std::exchange(due_, {});
  for (auto& removal : planning::ChooseRemovals(in_.store, facts)) {
    if (!known.contains(removal.node)) in_.queues.Wake(removal.node);
    due_[removal.node] = removal;
  }
}

void NodeRemover::Reconcile(const state::NodeId& id, const Finish& finish) {
  if (!due_.contains(id) || in_.drains.All().contains(id)) return finish(Done());
  // A removal cannot be undone, and carries no version. So all that it rests on is read again.
  in_.cluster.ReadOwnConfig(
      state::kRoundConfig, state::kRoundLabel, scope_.Token(), [=, this](const auto& config) {
        const auto round = config ? state::DecodeRound(*config) : config.error();
        if (!round) return finish(Retry{round.error()});
        const auto* entry = *round && (*round)->Open() ? (*round)->Find(id) : nullptr;
        if (entry != nullptr && !entry->Finished()) {
          due_.erase(id);
          return finish(Done());
        }
        in_.cluster.Relist(scope_.Token(), [=, this](const Result<void>& listed) {
          if (!listed) return finish(Retry{listed.error()});
          if (!due_.contains(id)) return finish(Done());
          const auto& removal = due_.at(id);
          sent_.insert_or_assign(id, Event{.kind = Event::Kind::kNodeRemoved,
                                           .node = id,
                                           .hostname = in_.store.HostnameOf(id),
                                           .result = removal.retired ? "retired" : "reaped",
                                           .details = {{"reason", removal.why}},
                                           .subject = "removed/" + id.text});
          in_.writer.RemoveNode(id, scope_.Token(), RequeueAfterWrite(finish));
        });
      });
}

}  // namespace swarmctl::reconcilers
