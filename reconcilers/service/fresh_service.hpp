#pragma once

#include "informers/service_poller.hpp"
#include "planning/move/move_action.hpp"
#include "reconcilers/runtime/reconcile_loop.hpp"
#include "reconcilers/runtime/swarm_writer.hpp"

namespace swarmctl::reconcilers {

// A service as one reconcile has just read it. That reconcile ends with one call of `finish` or of
// Write.
struct FreshService {
  SwarmWriter& writer;
  const state::Workload& workload;
  JsonView document;
  std::stop_token stop;
  Finish finish;
  bool tasks_only = false;  // The service is as an earlier reconcile read it. Write nothing.

  const state::Service& Service() const { return workload.service; }

  // Says whether it only waits for its tasks to start or to stop.
  bool Wait(const planning::WaitFor& wait, Time now) const {
    const bool polls =
        wait.cause == planning::WaitFor::Cause::kSwarm && wait.delay >= planning::kLeastPoll;
    finish(RequeueAfter{polls ? informers::OnTheBeat(now, wait.delay) : wait.delay});
    return polls;
  }
  // Succeeds only if the service is still as it was read. Either way it is reconciled again.
  void Write(json::object spec) const {
    writer.WriteService(Service(), std::move(spec), stop, RequeueAfterWrite(finish));
  }
};

}  // namespace swarmctl::reconcilers
