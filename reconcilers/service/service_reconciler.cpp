#include "reconcilers/service/service_reconciler.hpp"

#include <algorithm>

#include "planning/data/homes.hpp"
#include "planning/health/assess.hpp"
#include "planning/model/keeping.hpp"
#include "planning/model/safety.hpp"
#include "planning/model/side_effects.hpp"
#include "planning/pin/pin_steps.hpp"
#include "reconcilers/service/force_updater.hpp"
#include "reconcilers/work/pass_facts.hpp"

namespace swarmctl::reconcilers {
namespace {

using namespace std::chrono_literals;
using planning::CleanUp;
using planning::DrainMethod;

constexpr Duration kRolloutPoll = 500ms;
// An event about the service can be lost.
constexpr Duration kLongestWithTasksOnly = 1s;
// Swarm may reject every update of a service, as when a network that it names is gone.
constexpr Duration kTimeToBeginOrder = 10s;
// An autoscaler may never leave a service quiet for long enough.
constexpr Duration kLongestPostponement = 30s;

}  // namespace

ServiceReconciler::ServiceReconciler(ServiceInputs inputs, Queues queues, telemetry::Log log)
    : in_(inputs), queues_(queues), saved_(in_, queues), mover_(in_, saved_, std::move(log)) {}

void ServiceReconciler::Notice(const state::Workload& workload) {
  const auto& service = workload.service;
  const bool at_rest = planning::PinAtRest(workload, in_.store);
  if (!at_rest) mover_.Expect(service);
  if (mover_.Follows(service)) return;
  if ((service.move ? !at_rest : NextPinStep(workload).has_value()) ||
      service.rollback.duty != state::RollbackState::Duty::kNone || saved_.HasUnused(service.id))
    queues_.Wake(service.id);
}

void ServiceReconciler::NoticePins() {
  for (const auto& [id, workload] : in_.store.Workloads()) {
    if (!workload->service.mounts.empty()) Notice(*workload);
  }
}

// For a service with no move open.
std::optional<planning::MoveAction> ServiceReconciler::NextPinStep(
    const state::Workload& workload) const {
  const auto& service = workload.service;
  for (const auto& [node, work] : in_.drains.All()) {
    // That drain takes it away from its data, so a pin would only be in the way.
    if (!service.mounts.empty() && !planning::Keeps(service, work.local_data) &&
        planning::HomesOf(service, in_.store).contains(node))
      return std::nullopt;
  }
  return planning::BeginStandingPin(workload, in_.store, in_.loop.WallNow() - service.updated);
}

void ServiceReconciler::Reconcile(const state::ServiceId& id, Finish finish) {
  const auto now = in_.loop.Now();
  const auto* stored = in_.store.Find(id);
  Reading last;
  if (const auto entry = waiting_.extract(id)) last = entry.mapped();
  informers::Documents known;
  if (last.document && now < last.at + kLongestWithTasksOnly && stored != nullptr &&
      stored->service.version == last.version)
    known[id] = last.document;
  const auto read = [=, this](const Result<informers::Documents>& documents) {
    if (!documents) return finish(Retry{documents.error()});
    const auto document = documents->find(id);
    const auto* workload = in_.store.Find(id);
    if (document == documents->end() || workload == nullptr) {
      mover_.Forget(id);
      in_.orders.End(id, {OrderResult::Kind::kRefused, "the service was removed"});
      if (!saved_.RemoveUnused(id, finish)) finish(Done());
      return;
    }
    const bool tasks_only = document->second == last.document;
    Decide({in_.writer, *workload, JsonView(*document->second), scope_.Token(), finish, tasks_only},
           {document->second, workload->service.version, tasks_only ? last.at : now});
  };
  in_.cluster.ReadServices({id}, scope_.Token(), read, std::move(known));
}

void ServiceReconciler::Decide(const FreshService& fresh, Reading reading) {
  const auto& service = fresh.Service();
  if (!fresh.tasks_only) {
    if (saved_.Restore(fresh)) return;
    // A move that is not under way may stay open for days.
    if (service.move && !in_.moves.Has(service.id) && saved_.RemoveUnused(service.id, fresh.finish))
      return;
  }
  if (service.move) {
    if (mover_.Continue(fresh)) waiting_[service.id] = std::move(reading);
    return;
  }

  if (const auto step = NextPinStep(fresh.workload)) {
    if (const auto* write = std::get_if<planning::WriteMove>(&*step)) {
      mover_.Conclude(fresh.workload);
      return mover_.Pin(fresh, *write);
    }
    queues_.WakeAfter(service.id, std::get<planning::WaitFor>(*step).delay);
  }

  const auto* order = in_.orders.Find(service.id);
  const auto clean_up =
      planning::NextCleanUp(fresh.workload, in_.store, in_.loop.WallNow() - service.updated,
                            in_.drains.Closing(in_.loop.Now()));
  // A force-update may put the marker in place before it begins. If Swarm rolls it back, that must
  // be seen before a write clears the status.
  const bool order_first = order != nullptr &&
                           order->move.reason == planning::MoveReason::kForceUpdate &&
                           (!order->force_update || service.rollout == state::Rollout::kRolledBack);
  if (clean_up >= CleanUp::kWriteMarker && !order_first) return WriteCleanUp(fresh, clean_up);
  mover_.Conclude(fresh.workload);

  order = in_.orders.Find(service.id);
  if (order != nullptr) {
    if (ForceUpdateWritten(service, *order))
      return FollowForceUpdate(in_, fresh, *order, clean_up == CleanUp::kSoon);
    if (BeginOrder(fresh, *order)) return;
  }
  if (BeginDrainMove(fresh) || saved_.RemoveUnused(service.id, fresh.finish)) return;
  // What must wait for long is taken up again after a relist.
  const bool again = clean_up != CleanUp::kNone && clean_up != CleanUp::kLater;
  fresh.finish(again ? Outcome(RequeueAfter{kRolloutPoll}) : Done());
}

void ServiceReconciler::WriteCleanUp(const FreshService& fresh, CleanUp step) {
  auto spec = state::OwnerSpec(fresh.document).value();
  if (step == CleanUp::kWriteOwnerSpec) return fresh.Write(std::move(spec));
  if (const auto saved = saved_.Secure(fresh, true))
    fresh.Write(
        state::WithMarker(std::move(spec), {*saved, fresh.Service().rollback.marker.engine}));
}

// `added` is the number of replicas that the move's first write would add.
void ServiceReconciler::AddTimelyFacts(const state::Workload& workload, std::int64_t added,
                                       planning::AdmissionFacts& facts) const {
  facts.workload = &workload;
  facts.since_update = in_.loop.WallNow() - workload.service.updated;
  facts.hides_stopping_task = planning::WriteHidesStoppingTask(workload, in_.store, added);
}

bool ServiceReconciler::BeginOrder(const FreshService& fresh, const Order& order) {
  const auto& id = fresh.Service().id;
  const auto& move = order.move;
  const auto now = in_.loop.Now();
  if (now >= order.postponed + kTimeToBeginOrder) {
    in_.orders.End(id, {OrderResult::Kind::kFailed, "the Engine did not take the update"});
    return false;
  }
  const bool force = move.reason == planning::MoveReason::kForceUpdate;
  auto facts = PassFacts(in_.settings, in_.orders, in_.drains, in_.pacing, in_.loop.WallNow());
  if (facts.rules) facts.rules = WithoutBudget(std::move(*facts.rules));
  facts.ready = planning::CountServing(fresh.workload, in_.store);
  AddTimelyFacts(fresh.workload, force || move.stop_first || !move.steering.Empty() ? 0 : 1, facts);
  const auto refusal = Admit(move, facts);
  if (refusal && EndsSoon(*refusal) && now < order.given + kLongestPostponement) {
    in_.orders.Postpone(id, now);
    fresh.finish(RequeueAfter{kRolloutPoll});
  } else if (refusal) {
    in_.orders.End(id, {.kind = OrderResult::Kind::kRefused,
                        .cause = std::string(Name(*refusal)),
                        .refusal = refusal});
    return false;
  } else if (!force) {
    mover_.Begin(
        fresh,
        {.from = {move.from}, .count = 1, .stop_first = move.stop_first, .steering = move.steering},
        true);
  } else if (const auto saved = saved_.Secure(fresh, false)) {
    WriteForceUpdate(in_, fresh, order, *saved);
  }
  return true;
}

// One move takes the service off every node whose drain asks for that.
bool ServiceReconciler::BeginDrainMove(const FreshService& fresh) {
  const auto& workload = fresh.workload;
  const auto& service = workload.service;
  const bool stop_first = planning::WhyNotOverlap(service).has_value();
  std::vector<state::NodeId> from;
  std::vector<state::NodeId> keep;
  planning::Steering steering;
  auto time_left = Duration::max();
  bool may_start_later = false;
  for (const auto& [node, work] : in_.drains.All()) {
    if (work.to_send_back.contains(service.id)) {
      if (mover_.SendBack(fresh, node)) return true;
      in_.drains.NoteSentBack(service.id);
    }
    const auto method = work.MethodFor(service.id).value_or(DrainMethod::kLeaveToSwarm);
    if (!work.moving || method == DrainMethod::kLeaveToSwarm || !workload.WantedOn(node)) continue;
    planning::AdmissionFacts facts{.out_of_time = in_.loop.Now() >= work.LastCallFor(workload),
                                   .keep = method == DrainMethod::kKeep,
                                   .failed_moves = work.FailedMoves(service.id)};
    if (facts.keep && !work.steps.at(service.id).needs_pin) continue;
    may_start_later = true;
    if (!facts.keep && stop_first && !work.may_interrupt) continue;
    const auto here = std::ranges::count_if(
        workload.tasks,
        [&, id = node](const state::Task& task) { return task.Wanted() && task.node == id; });
    // Steering only saves a later move, so it is given up at the first trouble.
    if (const auto& planned = work.steps.at(service.id).steering;
        facts.failed_moves == 0 && MaySteer(workload, planned))
      steering = planned;
    AddTimelyFacts(workload, stop_first || !steering.Empty() ? 0 : here, facts);
    if (!Admit({.service = service.id, .from = node, .reason = planning::MoveReason::kDrain},
               facts))
      (facts.keep ? keep : from).push_back(node);
    time_left = std::min(time_left, work.LastCallFor(workload) - in_.loop.Now());
  }
  if (!from.empty()) {
    mover_.Begin(fresh,
                 {.from = std::move(from),
                  .count = planning::MayMoveAtOnce(workload, time_left, {}),
                  .stop_first = stop_first,
                  .steering = steering},
                 false);
    return true;
  }
  if (const auto pin =
          keep.empty() ? std::nullopt : planning::BeginKeep(workload, in_.store, std::move(keep))) {
    mover_.Pin(fresh, *pin);
    return true;
  }
  mover_.Forget(service.id);
  if (may_start_later) fresh.finish(RequeueAfter{kRolloutPoll});
  return may_start_later;
}

}  // namespace swarmctl::reconcilers
