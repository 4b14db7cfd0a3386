#include "reconcilers/round/turn_desk.hpp"

#include "planning/round/runner_steps.hpp"
#include "planning/round/turns.hpp"

namespace swarmctl::reconcilers {
namespace {

using Step = state::RoundNode::Step;

constexpr std::size_t kMostAsking = 16;
constexpr Duration kListHoldsFor = std::chrono::seconds(5);
// A node that missed the answer is told again, but not so late that its reboot would begin after
// the round has stopped waiting for it.
constexpr Duration kTimeToTellAgain = std::chrono::seconds(30);

}  // namespace

void TurnDesk::Ask(Caller node, std::stop_token caller, Reply<TurnReport> reply) {
  const auto refuse = [&](Refused refusal) { in_.loop.After({}, caller, [=] { reply(refusal); }); };
  const auto found = ResolveTarget(in_.store, node, true);
  if (const auto* refusal = std::get_if<Refused>(&found)) return refuse(*refusal);
  if (!in_.pacing.WhyUnknown().empty())
    return refuse({Refusal::kUnavailable, "there may be a pause: " + in_.pacing.WhyUnknown()});
  // Most nodes that ask must wait for another's turn, and that answer needs no reading.
  const auto* round = in_.rounds.Open();
  if (round != nullptr &&
      !(round->turn && round->nodes.front().id == std::get<state::NodeId>(found)))
    return refuse(
        std::get<Refused>(GrantTurn(in_.store, std::get<state::NodeId>(found), *round, in_.settings,
                                    in_.pacing.Record(), in_.loop.WallNow())));
  if (asking_.size() >= kMostAsking)
    return refuse({Refusal::kUnavailable, "too many nodes are asking"});
  asking_.push_back({std::move(node), {std::move(caller), std::move(reply)}});
  in_.Wake();
}

void TurnDesk::Serve(const std::map<state::NodeId, planning::NodeWatch>& watches,
                     const Write& write, const Finish& finish) {
  const auto found = ResolveTarget(in_.store, asking_.front().node, true);
  if (const auto* refusal = std::get_if<Refused>(&found)) return Tell(*refusal, finish);
  if (!asking_.front().caller.Waits()) return Tell(Refused{Refusal::kUnavailable}, finish);
  const auto& id = std::get<state::NodeId>(found);
  const auto* round = in_.rounds.Open();
  if (round == nullptr || !round->turn || round->nodes.front().id != id)
    return Open(id, false, write, finish);
  heard_at_ = in_.loop.Now();
  Continue(*round, watches.contains(id) ? watches.at(id).since : *heard_at_, write, finish);
}

// A turn is granted only on a new list of the cluster. For a refusal a recent one will do, so that
// asking often costs little.
void TurnDesk::Open(const state::NodeId& id, bool relisted, const Write& write,
                    const Finish& finish) {
  if (in_.store.Find(id) == nullptr)
    return Tell(Refused{Refusal::kNoSuchNode, "the node has been removed"}, finish);
  Compute(
      in_.loop,
      [id, cluster = in_.store.Snap(), latest = in_.rounds.Latest(), settings = in_.settings,
       pacing = in_.pacing.Record(), now = in_.loop.WallNow()] {
        return GrantTurn(state::Store(cluster), id, latest, settings, pacing, now);
      },
      scope_.Token(), [=, this](const auto& turn) { Decided(id, turn, relisted, write, finish); });
}

void TurnDesk::Decided(const state::NodeId& id, const Answer<state::Round>& turn, bool relisted,
                       const Write& write, const Finish& finish) {
  const auto* refusal = std::get_if<Refused>(&turn);
  const bool fresh = relisted || in_.loop.Now() < *in_.cluster.RelistedAt() + kListHoldsFor;
  if (refusal != nullptr && (fresh || refusal->why != Refusal::kConflict))
    return Tell(*refusal, finish);
  if (relisted) {
    heard_at_ = in_.loop.Now();
    return TellOnceWritten(std::get<state::Round>(turn),
                           TurnReport{id.text, in_.store.HostnameOf(id)}, write, finish);
  }
  in_.cluster.Relist(scope_.Token(), [=, this](const Result<void>& listed) {
    if (!listed) return Tell(Refused{Refusal::kUnavailable, listed.error().message}, finish);
    Open(id, true, write, finish);
  });
}

void TurnDesk::Continue(state::Round round, Time step_began, const Write& write,
                        const Finish& finish) {
  const auto entry = round.nodes.front();
  const TurnReport wait{entry.id.text, entry.hostname};
  const TurnReport reboot{entry.id.text, entry.hostname, true};
  if (round.cancelled)
    return Tell(Refused{Refusal::kConflict, "an operator has cancelled its turn"}, finish);
  if (!round.stopped.empty())
    return Tell(Refused{Refusal::kConflict, "its turn has stopped: " + round.stopped}, finish);
  if (entry.step > Step::kEmpty) {
    const bool missed = in_.store.Find(entry.id)->OutForRound() && entry.step == Step::kReturning &&
                        entry.restart == state::RoundNode::Restart::kNotSeen &&
                        in_.loop.Now() < step_began + kTimeToTellAgain;
    return Tell(
        missed ? Answer<TurnReport>(reboot) : Refused{Refusal::kConflict, "it has had its turn"},
        finish);
  }
  if (const auto refusal = WhyNoTurn(in_.store, *in_.store.Find(entry.id), in_.settings,
                                     in_.pacing.Record(), in_.loop.WallNow())) {
    // After a failover the other nodes are only late in reporting.
    if (refusal->why == Refusal::kConflict && in_.store.NodesMayReturn()) return Tell(wait, finish);
    round.stopped = refusal->message;
    return TellOnceWritten(round, *refusal, write, finish);
  }
  if (planning::ClaimNodes(round, in_.store).empty()) return Tell(wait, finish);
  planning::NoteExit(round, entry.id, 0);
  TellOnceWritten(round, reboot, write, finish);
}

void TurnDesk::TellOnceWritten(const state::Round& round, Answer<TurnReport> answer,
                               const Write& write, const Finish& finish) {
  write(round, [=, this](const Result<void>& written) {
    Tell(written ? answer : Refused{Refusal::kUnavailable, written.error().message}, finish);
  });
}

void TurnDesk::Tell(Answer<TurnReport> answer, const Finish& finish) {
  auto caller = std::move(asking_.front().caller);
  asking_.pop_front();
  caller.Tell(std::move(answer));
  finish(RequeueAfter());
}

void TurnDesk::RefuseAll(const Refused& refusal) {
  for (auto& asking : std::exchange(asking_, {})) asking.caller.Tell(refusal);
}

}  // namespace swarmctl::reconcilers
