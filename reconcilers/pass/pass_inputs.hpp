#pragma once

#include "informers/cluster_informer.hpp"
#include "informers/memory_informer.hpp"
#include "reconcilers/shared/event_recorder.hpp"
#include "reconcilers/shared/open_moves.hpp"
#include "reconcilers/shared/pass_facts.hpp"
#include "reconcilers/shared/pending_workers.hpp"
#include "reconcilers/shared/rounds.hpp"

namespace swarmctl::reconcilers {

// All that the pass reconciler may touch. It has no writer: it only gives orders.
struct PassInputs {
  Loop& loop;
  const planning::Settings& settings;
  informers::ClusterInformer& cluster;
  const state::Store& store;
  informers::MemoryInformer* memory;  // Null in phase 1.
  const EventRecorder& events;
  Queues queues;
  Orders& orders;
  PendingWorkers& pending;
  const Drains& drains;
  const OpenMoves& moves;
  const Rounds& rounds;
  const bool& shutting_down;

  // Why the pass may start no move at all just now, or nothing if it may.
  std::optional<planning::SkipReason> WhyNoMove() const {
    return Admit({}, PassFacts(settings, orders, drains));
  }
};

}  // namespace swarmctl::reconcilers
