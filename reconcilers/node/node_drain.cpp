#include "reconcilers/node/node_drain.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "planning/model/admission.hpp"
#include "planning/model/safety.hpp"
#include "planning/model/slots.hpp"

namespace swarmctl::reconcilers {
namespace {

using planning::DrainMethod;

planning::DrainSchedule ScheduleFor(const state::Node& node, const DrainRequest& request,
                                    WallTime now) {
  if (!node.records.drain) return planning::ScheduleDrain(request.started, request.timeout);
  return planning::ScheduleDrain(request.started, request.timeout,
                                 node.records.drain->deadline - now);
}

}  // namespace

NodeDrain::NodeDrain(const NodeInputs& inputs, const state::Node& node, const DrainRequest& request,
                     Reply<DrainReport> on_answer)
    : in_(inputs),
      id_(node.id),
      hostname_(node.hostname),
      schedule_(ScheduleFor(node, request, inputs.loop.WallNow())),
      on_answer_(std::move(on_answer)) {
  const auto left = schedule_.deadline - in_.loop.Now();
  record_ = node.records.drain.value_or(
      state::DrainRecord{.deadline = in_.loop.WallNow() + left, .by_itself = request.by_itself});
  Record({node.records.drain ? Event::Kind::kDrainResumed : Event::Kind::kDrainStarted});
  in_.drains.Open(id_);
  if (node.records.drain) RecallInterruptions();
  // A move that an earlier leader began must know at once that it is this drain's.
  if (node.records.drain && node.availability == state::Availability::kPause) {
    in_.drains.StartMoving(id_, schedule_.LastCall());
  }
  // On a timer of its own, so that the caller is answered in time even if the Engine hangs.
  in_.loop.After(left, scope_.Token(), [this] {
    AnswerNow();
    in_.queues.Wake(id_);
  });
}

NodeDrain::~NodeDrain() { in_.drains.Close(id_); }

void NodeDrain::Cancel(const std::string& why) {
  if (std::exchange(ended_, true) || report_) return;
  Record({.kind = Event::Kind::kDrainCancelled, .details = {{"reason", why}}});
  on_answer_(Refused{Refusal::kConflict, "the drain was cancelled: " + why});
}

void NodeDrain::Step(Finish finish) {
  const Finish noting = [this, finish = std::move(finish)](const Outcome& outcome) {
    const auto* retry = std::get_if<Retry>(&outcome);
    last_error_ = retry == nullptr ? "" : retry->error.message;
    // The queue's own backoff grows to 10 s, and could sleep through the drain's margin.
    if (retry != nullptr && !report_) in_.queues.WakeAfter(id_, 5 * planning::kDrainPoll);
    finish(outcome);
  };
  in_.cluster.ReadNode(id_, scope_.Token(), [=, this](const Result<void>& read) {
    if (!read) return noting(Retry{read.error()});
    if (in_.store.Find(id_) == nullptr) return ReadServices({}, noting);
    in_.cluster.ReadTasksOn(id_, scope_.Token(), [=, this](Result<state::Tasks> tasks) {
      if (!tasks) return noting(Retry{tasks.error()});
      ReadServices(std::move(*tasks), noting);
    });
  });
}

void NodeDrain::ReadServices(state::Tasks on_node, const Finish& finish) {
  // A global service may have a task on every node, and only the one here matters.
  std::set<state::ServiceId> services;
  for (const auto& [id, count] : record_.wanted) services.insert(id);
  for (const auto& task : on_node) {
    const auto* known = in_.store.Find(task.service);
    if (!task.Stopped() && (known == nullptr || known->service.mode == state::Mode::kReplicated)) {
      services.insert(task.service);
    }
  }
  in_.cluster.ReadServices(services, scope_.Token(), [=, this](const auto& read) {
    if (!read) return finish(Retry{read.error()});
    if (!since_) {
      since_ = 0;
      for (const auto& id : services) {
        // A large read takes several requests, and a service may be removed between them.
        const auto* workload = in_.store.Find(id);
        if (workload != nullptr)
          since_ = std::max(*since_, planning::NewestTaskVersion(workload->tasks));
      }
    }
    Observe(on_node);
    Act(planning::NextDrainAction(GatherFacts()), finish);
  });
}

void NodeDrain::Observe(const state::Tasks& on_node) {
  planning::RecordServicesOnNode(in_.store, on_node, record_);
  progress_ = planning::AssessDrain(in_.store, on_node, record_, *since_);
  const auto* node = in_.store.Find(id_);
  if (node == nullptr || node->availability == state::Availability::kDrain) {
    if (!std::exchange(seen_drained_, true)) WarnOfServicesLeftToSwarm();
    in_.drains.StopMoving(id_);
    stuck_since_ = progress_->stuck ? stuck_since_.value_or(in_.loop.Now()) : std::optional<Time>();
  } else if (node->BeingDrained() && !seen_drained_) {
    in_.drains.StartMoving(id_, schedule_.LastCall());
  }
}

planning::DrainFacts NodeDrain::GatherFacts() const {
  const auto still_active = [&](const auto& entry) {
    const auto* node = in_.store.Find(entry.first);
    return node != nullptr && node->MeantActive();
  };
  planning::DrainFacts facts{.node = in_.store.Find(id_),
                             .now = in_.loop.Now(),
                             .schedule = schedule_,
                             .strategy = in_.settings.drain_strategy,
                             .by_itself = record_.by_itself,
                             .seen_drained = seen_drained_,
                             .answered = report_.has_value(),
                             .others_to_pause = in_.drains.Expecting() ||
                                                std::ranges::any_of(in_.drains.All(), still_active),
                             .planned_at = planned_at_,
                             .complete = progress_->remaining.empty(),
                             .stuck_since = stuck_since_};
  for (const auto& [id, count] : record_.wanted) {
    facts.moves_open = facts.moves_open || in_.moves.Has(id);
    const auto* workload = in_.store.Find(id);
    if (workload == nullptr || !progress_->on_node.contains(id)) continue;
    facts.services.push_back(
        {.name = workload->service.name,
         .method = Work().MethodFor(id),
         .moving = in_.moves.Has(id),
         .stopping = !workload->WantedOn(id_),
         .replaced = std::ranges::count(progress_->unreplaced, id) == 0,
         .refusal =
             planning::Admit({.service = id, .from = id_, .reason = planning::MoveReason::kDrain},
                             {.workload = workload, .failed_moves = Work().FailedMoves(id)})});
  }
  return facts;
}

void NodeDrain::Act(const planning::DrainAction& action, const Finish& finish) {
  using enum planning::DrainAction::Kind;
  const auto write = [&](SwarmWriter::NodeChoice choose) {
    in_.writer.WriteNode(id_, std::move(choose), scope_.Token(), RequeueAfterWrite(finish));
  };
  for (const auto& interruption : action.interruptions) Warn(interruption);
  switch (action.kind) {
    case kWait:
      return finish(RequeueAfter{action.delay});
    case kPause:
    case kDrainAtOnce:
      return write([this, at_once = action.kind == kDrainAtOnce](const state::Node& node) {
        return planning::WithDrainBegun(node, record_, at_once);
      });
    case kRecordOperator:
      return write(planning::WithOperatorsDrain);
    case kPlan:
      return Plan(finish);
    case kSetDrain:
      return write(planning::WithDrainSet);
    case kRemoveRecord:
      return write(planning::WithDrainEnded);
    case kAnswer:
      AnswerNow();
      ended_ = true;
      break;
    case kCancel:
      // The node reconciler removes the label that is left.
      Cancel("someone changed the node's availability");
      break;
  }
  finish(RequeueAfter());
}

void NodeDrain::Plan(const Finish& finish) {
  const auto plan = std::make_shared<planning::DrainPlan>();
  in_.loop.Offload(
      [plan, cluster = in_.store.Snap(), leaving = in_.drains.Nodes(),
       strategy = in_.settings.drain_strategy] {
        *plan = planning::PlanDrain(cluster, leaving, strategy);
      },
      scope_.Token(),
      [=, this] {
        planned_at_ = in_.loop.Now();
        for (const auto& [service, count] : progress_->on_node) {
          // A service that the plan does not have is stopping already, and is left to Swarm.
          const auto& step = plan->steps[service];
          const bool taken = in_.drains.Assign(id_, service, step);
          if (taken && step.why && step.method != DrainMethod::kLeaveToSwarm) Warn(*step.why);
        }
        finish(RequeueAfter());
      });
}

// What an earlier leader has moved is no longer on the node, so no plan of ours would name it.
void NodeDrain::RecallInterruptions() {
  if (in_.settings.drain_strategy != planning::DrainStrategy::kStartFirst) return;
  for (const auto& [id, count] : record_.wanted) {
    const auto* workload = in_.store.Find(id);
    if (workload == nullptr) continue;
    if (const auto reason = planning::WhyNotOverlap(workload->service))
      Warn(MakeDrainRisk(workload->service, *reason));
  }
}

// These are named late, because until the node is set to drain a new plan may still move them.
void NodeDrain::WarnOfServicesLeftToSwarm() {
  for (const auto& [service, step] : Work().steps) {
    if (step.why && step.method == DrainMethod::kLeaveToSwarm) Warn(*step.why);
  }
}

void NodeDrain::Warn(const planning::Skip& why) {
  Warn(planning::Interruption{
      why.service, fmt::format("{} stops before its replacement starts ({}): {}", why.service,
                               Name(why.reason), why.advice)});
}

void NodeDrain::Warn(const planning::Interruption& interruption) {
  if (std::ranges::count(warnings_, interruption.warning) > 0) return;
  warnings_.push_back(interruption.warning);
  Record({.kind = Event::Kind::kInterruption,
          .service = interruption.service,
          .details = {{"warning", interruption.warning}}});
}

void NodeDrain::AnswerNow() {
  if (report_ || ended_) return;
  WarnOfServicesLeftToSwarm();
  auto& report = report_.emplace(DrainReport{id_.text, hostname_, DrainStatus::kTimedOut});
  report.warnings = warnings_;
  if (!last_error_.empty()) report.warnings.push_back("the Engine failed: " + last_error_);
  if (progress_) {
    report.moved = progress_->moved;
    report.remaining = progress_->remaining;
    std::ranges::copy(progress_->warnings, std::back_inserter(report.warnings));
    if (seen_drained_ && progress_->remaining.empty()) report.status = DrainStatus::kDrained;
    if (seen_drained_ && progress_->stuck) report.status = DrainStatus::kDegraded;
  }

  json::array remaining;
  for (const auto& one : report.remaining) remaining.emplace_back(one.service + ": " + one.reason);
  Record({.kind = Event::Kind::kDrainEnded,
          .result = Name(report.status),
          .took = in_.loop.Now() - schedule_.started,
          .details = {{"moved", report.moved}, {"remaining", std::move(remaining)}}});
  on_answer_(report);
}

void NodeDrain::Record(Event event) const {
  event.node = id_;
  event.hostname = hostname_;
  in_.events.Record(event);
}

Status::Drain NodeDrain::Describe() const {
  const bool moving = Work().last_call.has_value();
  const auto* step = moving ? "moving" : "starting";
  Status::Drain drain{id_.text, hostname_, seen_drained_ ? "stopping" : step, 0,
                      in_.loop.Now() - schedule_.started};
  if (!progress_) return drain;
  for (const auto& [service, count] : progress_->on_node) drain.tasks_left += count;
  if (moving) drain.rollouts = progress_->rollouts;
  return drain;
}

}  // namespace swarmctl::reconcilers
