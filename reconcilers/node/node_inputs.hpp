#pragma once

#include "informers/cluster_informer.hpp"
#include "planning/settings.hpp"
#include "reconcilers/shared/drains.hpp"
#include "reconcilers/shared/event_recorder.hpp"
#include "reconcilers/shared/holds.hpp"
#include "reconcilers/shared/open_moves.hpp"
#include "reconcilers/shared/pending_workers.hpp"
#include "reconcilers/shared/rounds.hpp"
#include "reconcilers/shared/swarm_writer.hpp"

namespace swarmctl::reconcilers {

// All that the node reconciler may touch. What is const belongs to another.
struct NodeInputs {
  Loop& loop;
  const planning::Settings& settings;
  const LeaderGate& gate;
  informers::ClusterInformer& cluster;
  const state::Store& store;
  SwarmWriter& writer;
  const EventRecorder& events;
  Queues queues;
  Drains& drains;
  PendingWorkers& pending;
  const Holds& holds;
  const OpenMoves& moves;
  const Rounds& rounds;
};

}  // namespace swarmctl::reconcilers
