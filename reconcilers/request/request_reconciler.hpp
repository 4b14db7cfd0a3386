#pragma once

#include <map>
#include <memory>

#include "reconcilers/control.hpp"
#include "reconcilers/events/event_recorder.hpp"
#include "reconcilers/runtime/reconcile_loop.hpp"
#include "reconcilers/work/pacing_keeper.hpp"
#include "state/request.hpp"

namespace swarmctl::reconcilers {

// All that the request reconciler may touch. It asks for work as the HTTP API does.
struct RequestInputs {
  Loop& loop;
  informers::ClusterInformer& cluster;
  SwarmWriter& writer;
  WorkQueue& queue;
  Control& control;
  const HistoryWriter& history;
  std::function<bool()> synced;
  std::function<bool()> published;  // The published status and history are up to date.
  PacingKeeper& pacing;
  const EventRecorder& events;
  std::function<Answer<PassNumber>(MoveByHand)> move;
  // See CopyDesk::Serve.
  std::function<void(const std::string& name, const state::Request&, const std::stop_token&,
                     const Reply<std::optional<CopyAnswer>>&)>
      copy;
  const bool& shutting_down;
};

// Carries out the requests that operators' commands leave in Swarm, and writes the answers there.
class RequestReconciler {
 public:
  RequestReconciler(RequestInputs inputs, telemetry::Log log);

  void Wake();
  void Reconcile(Finish finish);
  // Answers have yet to be written.
  bool Busy() const;

 private:
  // What this leader has started for one request.
  struct Work {
    std::vector<std::optional<json::object>> answers;
    PassNumber pass = 0;
    std::optional<Time> finished;
    Scope caller;
  };

  // Says whether it has begun a write, which ends the reconcile.
  bool Step(const state::OwnConfig& config, const Finish& finish);
  void Start(const state::OwnConfig& config, const state::Request& request);
  void StartRetiring(Work& work, const state::OwnConfig& config, const state::Request& request,
                     bool again);
  void StartOnNodes(Work& work, const state::OwnConfig& config, const state::Request& request,
                    bool again);
  void StartCopy(Work& work, const std::string& name, const state::Request& request, bool again);
  void StartMove(Work& work, const state::Request& request, bool again);
  void SetPause(Work& work, const state::Request& request);
  void StartPass(Work& work, bool again);
  void Tell(Work& work, std::size_t index, json::object answer);
  void FollowPass(Work& work);
  state::Request WithNews(state::Request request, const Work& work) const;

  RequestInputs in_;
  telemetry::Log log_;
  std::map<std::string, std::unique_ptr<Work>> work_;  // By the name of the config.
  // Those that this leader was the first to acknowledge, and has not started yet. Any other may
  // have been carried out already.
  std::set<std::string> new_;
  std::set<std::string> unreadable_;
  Scope scope_;
};

}  // namespace swarmctl::reconcilers
