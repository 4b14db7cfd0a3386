#pragma once

#include "informers/cluster_informer.hpp"
#include "planning/settings.hpp"
#include "reconcilers/events/event_recorder.hpp"
#include "reconcilers/runtime/swarm_writer.hpp"
#include "reconcilers/work/drains.hpp"
#include "reconcilers/work/holds.hpp"
#include "reconcilers/work/moves_under_way.hpp"
#include "reconcilers/work/orders.hpp"
#include "reconcilers/work/pacing_keeper.hpp"

namespace swarmctl::reconcilers {

// All that the service reconciler may touch. What is const belongs to another.
struct ServiceInputs {
  Loop& loop;
  const planning::Settings& settings;
  informers::ClusterInformer& cluster;
  const state::Store& store;
  SwarmWriter& writer;
  const EventRecorder& events;
  Orders& orders;
  Drains& drains;
  Holds& holds;
  MovesUnderWay& moves;
  const PacingKeeper& pacing;
  const bool& shutting_down;

  // Puts it into the answer of the drain or the pass that did it, and into an event.
  void Report(const state::ServiceId& service, const planning::Harm& harm,
              std::string subject = "") const {
    orders.NoteHarm(service, harm);
    if (!drains.NoteHarm(service, harm)) events.Record(HarmEvent(harm, std::move(subject)));
  }
};

}  // namespace swarmctl::reconcilers
