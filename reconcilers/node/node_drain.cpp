#include "reconcilers/node/node_drain.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "planning/model/safety.hpp"
#include "planning/model/slots.hpp"

namespace swarmctl::reconcilers {
namespace {

using namespace std::chrono_literals;
using state::Availability;

constexpr Duration kDrainPoll = 100ms;
constexpr Duration kGathering = 250ms;
constexpr Duration kLongestGathering = 2s;
// Moves that are still open get this long to swap their tasks before the node is set to drain.
constexpr Duration kLastCall = 1s;
// How long failed replacements get to come good before the answer is `degraded`.
constexpr Duration kPatience = 3s;

std::string InterruptionWarning(const Skip& why) {
  return fmt::format("{} stops before its replacement starts ({}): {}", why.service,
                     Name(why.reason), why.advice);
}

}  // namespace

Duration DrainMargin(Duration timeout) { return std::min<Duration>(10s, timeout / 3); }

NodeDrain::NodeDrain(const Context& context, telemetry::Log log, const state::Node& node,
                     bool by_itself, Time started)
    : context_(context),
      log_(std::move(log)),
      id_(node.id),
      hostname_(node.hostname),
      started_(started),
      deadline_(started + context.settings.drain_timeout),
      record_{.deadline = context.loop.WallNow() + (deadline_ - context.loop.Now()),
              .by_itself = by_itself} {
  if (node.records.drain) {
    record_ = *node.records.drain;
    // An election may have used up its time, and stopping the old tasks at once would drop
    // replicas.
    const auto timeout = context.settings.drain_timeout;
    deadline_ =
        std::min(deadline_, context.Resume(record_.deadline, 2 * DrainMargin(timeout), timeout));
  }
  log_.Info(node.records.drain ? "resuming a drain" : "draining",
            {{"node", id_.text}, {"hostname", hostname_}});
  context_.board.draining.insert(id_);
  if (node.records.drain) RecallInterruptions();
  if (node.records.drain && node.availability == Availability::kPause) OpenEvacuation();
  // On a timer of its own, so that the caller is answered in time even if the Engine hangs.
  context_.loop.After(deadline_ - context_.loop.Now(), scope_.Token(), [this] {
    Report();
    context_.Wake(id_);
  });
}

NodeDrain::~NodeDrain() {
  context_.board.draining.erase(id_);
  context_.board.evacuations.erase(id_);
}

// What an earlier leader has moved is no longer on the node, so no plan of ours would name it.
void NodeDrain::RecallInterruptions() {
  if (context_.settings.drain_strategy != DrainStrategy::kStartFirst) return;
  for (const auto& [id, count] : record_.wanted) {
    const auto* workload = context_.store.Find(id);
    const auto reason = workload == nullptr ? std::nullopt : WhyNotOverlap(workload->service);
    if (reason) Warn(InterruptionWarning(MakeSkip(workload->service, *reason)));
  }
}

bool NodeDrain::Join(std::stop_token caller, const Reply<DrainReport>& reply) {
  if (report_) {
    if (!caller.stop_requested()) reply(*report_);
    return true;
  }
  if (reply_ && !caller_.stop_requested()) return false;
  caller_ = std::move(caller);
  reply_ = reply;
  return true;
}

void NodeDrain::Refuse(const Refused& refusal) {
  const auto reply = std::exchange(reply_, nullptr);
  if (reply && !caller_.stop_requested()) reply(refusal);
}

void NodeDrain::Cancel(const std::string& why) {
  ended_ = true;
  if (report_) return;
  log_.Warn("drain cancelled", {{"node", id_.text}, {"hostname", hostname_}, {"reason", why}});
  context_.instruments.Drains("cancelled").Increment();
  Refuse({Refusal::kConflict, "the drain was cancelled: " + why});
}

void NodeDrain::Step(Finish finish) {
  // Backing off could sleep through the margin.
  const Finish noting = [this, finish = std::move(finish)](const Outcome& outcome) {
    const auto* retry = std::get_if<Retry>(&outcome);
    last_error_ = retry == nullptr ? "" : retry->error.message;
    if (retry != nullptr && !report_) context_.node_queue.AddAfter(id_.text, 5 * kDrainPoll);
    finish(outcome);
  };
  context_.cluster.ReadNode(id_, scope_.Token(), [=, this](const Result<void>& read) {
    if (!read) return noting(Retry{read.error()});
    if (context_.store.Find(id_) == nullptr) return ReadServices({}, noting);
    context_.cluster.ReadTasksOn(id_, scope_.Token(), [=, this](Result<state::Tasks> tasks) {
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
    const auto* known = context_.store.Find(task.service);
    if (!task.Stopped() && (known == nullptr || known->service.mode == state::Mode::kReplicated)) {
      services.insert(task.service);
    }
  }
  context_.cluster.ReadServices(services, scope_.Token(), [=, this](const auto& read) {
    if (!read) return finish(Retry{read.error()});
    if (!since_) {
      since_ = 0;
      for (const auto& [id, document] : *read) {
        since_ = std::max(*since_, NewestTaskVersion(context_.store.Find(id)->tasks));
      }
    }
    NoteResidents(context_.store, on_node, record_);
    progress_ = AssessDrain(context_.store, on_node, record_, *since_);
    Advance(finish);
  });
}

void NodeDrain::Advance(const Finish& finish) {
  const auto* node = context_.store.Find(id_);
  if (node == nullptr || node->availability == Availability::kDrain) {
    drain_seen_ = true;
    context_.board.evacuations.erase(id_);
    return AwaitReplacements(node, finish);
  }
  if (drain_seen_ || (node->records.drain && node->availability == Availability::kActive)) {
    // The label that is left is removed as a stray.
    Cancel("someone changed the node's availability");
    return finish(RequeueAfter());
  }
  if (node->records.drain) return Evacuate(finish);
  const bool plain = context_.settings.drain_strategy == DrainStrategy::kSwarm;
  const auto begin = [record = record_, plain](const state::Node& fresh) {
    return WithDrainBegun(fresh, record, plain || fresh.state == state::NodeState::kDown);
  };
  Write(begin, finish);
}

Evacuation& NodeDrain::OpenEvacuation() {
  auto& evacuation = context_.board.evacuations[id_];
  evacuation.overdue_at =
      Cutoff() - std::min(kLastCall, DrainMargin(context_.settings.drain_timeout));
  return evacuation;
}

Time NodeDrain::Cutoff() const { return deadline_ - DrainMargin(context_.settings.drain_timeout); }

void NodeDrain::Evacuate(const Finish& finish) {
  const auto& evacuation = OpenEvacuation();
  const auto now = context_.loop.Now();
  const bool plain = context_.settings.drain_strategy == DrainStrategy::kSwarm;
  if (plain || now >= evacuation.overdue_at) {
    for (const auto& id : progress_->unreplaced) {
      Warn(context_.store.NameOf(id) + " had not left in time, and was stopped");
    }
  }
  if (plain || now >= Cutoff()) return Write(WithDrainSet, finish);
  if (!Gathered())
    return finish(RequeueAfter{std::max(started_ + kGathering - now, kDrainPoll / 5)});

  bool waiting = false;
  for (const auto& [id, count] : progress_->on_node) {
    if (!record_.wanted.contains(id)) continue;
    if (!evacuation.steps.contains(id)) return Plan(finish);
    waiting = waiting || WaitsFor(id, evacuation);
  }
  if (waiting) return finish(RequeueAfter{kDrainPoll});
  Write(WithDrainSet, finish);
}

// Workers that leave together must all be paused before any of their tasks is placed.
bool NodeDrain::Gathered() const {
  const auto waited = context_.loop.Now() - started_;
  return waited >= kLongestGathering ||
         (waited >= kGathering && context_.board.resolving == 0 &&
          std::ranges::none_of(context_.board.draining, [&](const auto& id) {
            const auto* node = context_.store.Find(id);
            return node != nullptr && node->MeantActive();
          }));
}

bool NodeDrain::WaitsFor(const state::ServiceId& service, const Evacuation& evacuation) {
  const auto& workload = *context_.store.Find(service);
  if (context_.board.moving.contains(service)) return true;
  if (!workload.WantedOn(id_)) return true;  // Its tasks are stopping.
  if (evacuation.MethodFor(service) == DrainMethod::kLeaveToSwarm) return false;
  if (!evacuation.Exhausted(service) && workload.service.rollout != state::Rollout::kPaused) {
    return true;
  }
  Warn(workload.service.name + " could not be moved, and was stopped first");
  return false;
}

void NodeDrain::Plan(const Finish& finish) {
  const auto plan = std::make_shared<DrainPlan>();
  context_.loop.Offload(
      [plan, cluster = context_.store.Snap(), id = id_, leaving = context_.board.draining] {
        *plan = PlanDrain(cluster, id, leaving, true);
      },
      scope_.Token(),
      [=, this] {
        auto& steps = OpenEvacuation().steps;
        for (const auto& [service, step] : plan->steps) {
          if (!steps.emplace(service, step).second) continue;
          if (step.why) Warn(InterruptionWarning(*step.why));
          context_.Wake(service);
        }
        // What the plan did not see is stopping already.
        for (const auto& [service, count] : progress_->on_node) steps.try_emplace(service);
        finish(RequeueAfter());
      });
}

void NodeDrain::AwaitReplacements(const state::Node* node, const Finish& finish) {
  const auto now = context_.loop.Now();
  stuck_since_ = progress_->stuck ? stuck_since_.value_or(now) : std::optional<Time>();
  const bool tidy = std::ranges::none_of(record_.wanted, [&](const auto& entry) {
    return context_.board.moving.contains(entry.first);
  });
  const bool over =
      progress_->remaining.empty() || (stuck_since_ && now >= *stuck_since_ + kPatience);
  if (!report_ && !(over && tidy)) return finish(RequeueAfter{kDrainPoll});
  if (node != nullptr && node->records.drain) return Write(WithDrainEnded, finish);
  Report();
  ended_ = true;
  finish(RequeueAfter());
}

void NodeDrain::Write(NodeChoice choose, const Finish& finish) {
  WriteNode(context_, id_, std::move(choose), scope_.Token(),
            [finish](const Result<void>& written) {
              if (!written) return finish(Retry{written.error()});
              finish(RequeueAfter());
            });
}

void NodeDrain::Warn(const std::string& warning) {
  if (std::ranges::count(warnings_, warning) > 0) return;
  warnings_.push_back(warning);
  log_.Warn("drain interrupts a service", {{"hostname", hostname_}, {"warning", warning}});
}

void NodeDrain::Report() {
  if (report_ || ended_) return;
  auto& report = report_.emplace(DrainReport{id_.text, hostname_, DrainStatus::kTimedOut});
  report.warnings = warnings_;
  if (!last_error_.empty()) report.warnings.push_back("the Engine failed: " + last_error_);
  if (progress_) {
    report.moved = progress_->moved;
    report.remaining = progress_->remaining;
    std::ranges::copy(progress_->warnings, std::back_inserter(report.warnings));
    if (drain_seen_ && progress_->remaining.empty()) report.status = DrainStatus::kDrained;
    if (drain_seen_ && progress_->stuck) report.status = DrainStatus::kDegraded;
  }

  const double seconds = Seconds(context_.loop.Now() - started_);
  context_.instruments.Drains(Name(report.status)).Increment();
  context_.instruments.drain_duration.Observe(seconds);
  json::array remaining;
  for (const auto& one : report.remaining) remaining.emplace_back(one.service + ": " + one.reason);
  log_.Info("drain complete", {{"node", id_.text},
                               {"hostname", hostname_},
                               {"status", Name(report.status)},
                               {"moved", report.moved},
                               {"remaining", std::move(remaining)},
                               {"seconds", seconds}});
  const auto reply = std::exchange(reply_, nullptr);
  if (reply && !caller_.stop_requested()) reply(report);
}

Status::Drain NodeDrain::Describe() const {
  const bool moving = context_.board.evacuations.contains(id_);
  const auto* step = moving ? "moving" : "starting";
  Status::Drain drain{id_.text, hostname_, drain_seen_ ? "stopping" : step, 0,
                      context_.loop.Now() - started_};
  if (!progress_) return drain;
  for (const auto& [service, count] : progress_->on_node) drain.tasks_left += count;
  if (moving) drain.rollouts = progress_->rollouts;
  return drain;
}

}  // namespace swarmctl::reconcilers
