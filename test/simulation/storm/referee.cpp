#include "test/simulation/storm/referee.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

// A slow read, a frozen view and a slow write, one after another.
constexpr Duration kOldestNews = 12s;
// Swarm acts on a write, or on an election, within this.
constexpr Duration kSwarmsReaction = 100ms;
constexpr Duration kAnswerSlack = 1s;
// An operator's drain lists the cluster first, and answers once it has put the node back.
constexpr Duration kOperatorsAnswerSlack = 2min;

bool ByController(const Revision& revision) { return revision.sender.name != Sender().name; }
bool HoldsMove(const Revision& revision) { return !!revision.View()["Labels"]["swarmctl.move"]; }

bool HoldsEdits(const Revision& revision) {
  const auto label = revision.View()["Labels"]["swarmctl.move"].Text();
  return !label.empty() && label.find(R"("edits":{})") == std::string_view::npos;
}
bool IsUnplaceable(const Revision& revision) { return !!revision.Placement()["Platforms"]; }

bool IsForceUpdate(const SimService& service) {
  return service.previous && service.current->Task()["ForceUpdate"].Integer() >
                                 service.previous->Task()["ForceUpdate"].Integer();
}
bool HoldsExtra(const Revision& revision) {
  const auto label = ParseJson(revision.View()["Labels"]["swarmctl.move"].Text());
  return label && JsonView(*label)["extra"].Integer() > 0;
}
bool HoldsKeep(const Revision& revision) {
  return revision.View()["Labels"]["swarmctl.move"].Text().find(R"("step":"keep")") !=
         std::string_view::npos;
}
bool IsUnplaced(const SimTask& task) { return task.Wanted() && task.node.empty(); }
bool IsOwnersCrash(const std::string& what) { return what.ends_with("Placement by owner"); }

// As Swarm sees it: a task on a dead machine serves until the death is noticed.
std::int64_t CountServing(const SimService& service) {
  return std::ranges::count_if(service.tasks, [](auto& entry) { return entry.second.Serving(); });
}

// Our label stays while the service is kept for its node, or while a task of it waits for room.
bool RestsWithLabel(const SimService& service) {
  if (HoldsKeep(*service.current)) return true;
  return !HoldsEdits(*service.current) &&
         std::ranges::any_of(service.tasks, [&](const auto& entry) {
           const SimTask& task = entry.second;
           // A rollout that the last write did not end makes its tasks from the spec before it.
           return task.Wanted() && task.node.empty() &&
                  (task.revision == service.current ||
                   ParseTimestamp(task.created_at) > ParseTimestamp(service.updated_at));
         });
}

// A force-update leaves its counter, and any write leaves a Placement.
json::object Comparable(json::object spec) {
  auto& task = ObjectAt(spec, "TaskTemplate");
  task.erase("ForceUpdate");
  ObjectAt(task, "Placement");
  return AsStored(std::move(spec));
}

}  // namespace

Referee::Referee(Rig& rig, const Owners& owners, Findings& findings)
    : rig_(rig), owners_(owners), findings_(findings) {
  rig.swarm.OnChange(scope_.Token(), [this](const Change& change) { Notice(change); });
  rig.swarm.OnStop([this](auto& service, auto& task, auto why) { JudgeStop(service, task, why); });
}

void Referee::Violate(const std::string& what) {
  rig_.Trace("VIOLATION: " + what);
  findings_.violations.push_back(what);
}

void Referee::NoteNodeLabel(const std::string& node, std::string value) {
  node_labels_[node] = std::move(value);
}

void Referee::NoticePlacements(const SimService& service, Watch& watch) const {
  for (const auto& [serial, task] : service.tasks) {
    if (task.node.empty() && !task.error.empty()) watch.unfit.insert(serial);
    if (!task.node.empty() && watch.unfit.erase(serial) > 0) watch.found_room = rig_.loop.Now();
  }
}

void Referee::Notice(const Change& change) {
  if (change.kind == Change::Kind::kNode) return NoticeNode(rig_.swarm.Node(change.id));
  const auto& service = rig_.swarm.Service(change.id);
  auto& watch = watches_[change.id];
  NoticePlacements(service, watch);
  const auto serving = CountServing(service);
  if (watch.serving.empty() || watch.serving.back().second != serving) {
    watch.serving.emplace_back(rig_.loop.Now(), serving);
  }
  const auto signals = rig_.swarm.SignalledTwice().size();
  if (std::exchange(signalled_twice_, signals) < signals && watch.ours &&
      watch.version == service.version && watch.written > setbacks_.LastFailover())
    JudgeSecondSignal(service);
  const auto before = std::exchange(watch.seen, service.current);
  if (!before || before == service.current) return;
  const bool restored = owners_.IsRestored(service.current) && service.update_state.empty();
  if (restored) JudgeRollback(service);
  watch.ours = ByController(*service.current) && service.update_state.empty() && !restored;
  watch.over_a_move = HoldsMove(*before);
  watch.over_extra = HoldsExtra(*before);
  watch.written = rig_.loop.Now();
  watch.version = service.version;
  NoticeDropped(service, *before, watch);
  if (watch.ours) return JudgeWrite(service, *before);
  setbacks_.NoteOwnersWrite(service);
  if (HoldsEdits(*before) || HoldsEdits(*service.current)) watch.edited_over = rig_.loop.Now();
}

void Referee::NoticeDropped(const SimService& service, const Revision& before, Watch& watch) const {
  // From now on Swarm would have given up on them without us.
  if (!watch.ours) return watch.dropped.clear();
  for (const auto& [serial, task] : service.tasks) {
    if (!IsUnplaced(task) || task.revision.get() != &before) continue;
    watch.dropped.emplace(serial, AgeOf(task) < setbacks_.AgeOfNews());
  }
}

void Referee::NoticeNode(const SimNode& node) {
  setbacks_.NoticeNode(node);
  drains_.NoticeNode(node);
  const auto label = node_labels_.find(node.id);
  if (label != node_labels_.end() && node.Labels()["owner"].Text() != label->second) {
    Violate("lost edit: the label on " + node.id);
  }
}

void Referee::JudgeAftermath() {
  const auto& crashes = rig_.swarm.ManagerCrashes();
  if (std::ranges::any_of(crashes, IsOwnersCrash) && !std::exchange(crash_counted_, true))
    findings_.Excuse("a rollback brought back an absent Placement");
  for (const auto& [id, service] : rig_.swarm.State().services) {
    for (const auto& [serial, unseen] : std::exchange(watches_[id].dropped, {})) {
      const auto task = service.tasks.find(serial);
      if (task == service.tasks.end() || !IsUnplaced(task->second)) continue;
      if (unseen) {
        findings_.Excuse("a task that fitted nowhere was made between our read and our write");
      } else {
        Violate(fmt::format("dropped task: we wrote {} while #{} fitted nowhere", service.name,
                            serial));
      }
    }
  }
}

Duration Referee::AgeOf(const SimTask& task) const {
  return rig_.loop.WallNow() - ParseTimestamp(task.created_at).value();
}

std::int64_t Referee::RecentLow(const Watch& watch) const {
  auto low = watch.serving.back().second;
  for (auto entry = watch.serving.rbegin(); entry != watch.serving.rend(); ++entry) {
    low = std::min(low, entry->second);
    if (rig_.loop.Now() - entry->first > kOldestNews) break;
  }
  return low;
}

std::string Referee::Difference(const SimService& service) const {
  const auto& intent = owners_.IntentOf(service);
  auto wanted = Comparable(intent.spec);
  auto live = Comparable(service.current->spec);
  // While a rollback rolls out, its marker stands and its policy is the rollback's.
  if (ObjectAt(live, "Labels").erase("swarmctl.rollback") > 0 && JsonView(live)["RollbackConfig"]) {
    live.erase("UpdateConfig");
    wanted.erase("UpdateConfig");
  }
  if (wanted == live) return {};
  auto difference = fmt::format("lost edit: {} should be {} but is {}", service.name,
                                ToJsonText(wanted), ToJsonText(live));
  if (!intent.hidden_scale_from) return difference;
  FieldAt(wanted, kReplicasPath) = *intent.hidden_scale_from;
  if (wanted != live) return difference;
  findings_.Excuse("an owner scaled to the count that we held");
  return {};
}

void Referee::JudgeWrite(const SimService& service, const Revision& before) {
  const auto& intent = owners_.IntentOf(service);
  const auto& written = *service.current;
  if (intent.untouchable)
    return Violate("wrote a service that must be left alone: " + service.name);
  if (!written.Placement()) Violate("wrote no Placement: " + service.name);
  if (intent.exclusive && written.replicas > std::max({intent.Replicas(), before.replicas,
                                                       intent.hidden_scale_from.value_or(0)})) {
    Violate("added a replica to a service that may not overlap: " + service.name);
  }
  if (!HoldsMove(written)) {
    if (const auto difference = Difference(service); !difference.empty()) Violate(difference);
  }
  if (!written.SameContainer(before)) {
    ++findings_.counts["work: force-updates"];
    if (intent.opted_out) Violate("force-updated an opted-out service: " + service.name);
  }
  if (HoldsMove(written) && !HoldsMove(before)) JudgeStart(service, intent);
}

void Referee::JudgeSecondSignal(const SimService& service) {
  const auto& watch = watches_.at(service.id);
  if (watch.edited_over > watch.began && HoldsEdits(*service.previous))
    return findings_.Excuse("our edits had to come out while a task was stopping");
  // Until it is pinned, Swarm could start it away from its data.
  if (HoldsKeep(*service.current) && !HoldsKeep(*service.previous))
    return findings_.Excuse("a pin could not wait for a task to stop");
  if (setbacks_.AgeOfNews() > 1s || setbacks_.MayNotKnowANode())
    return findings_.Excuse("stale news hid a stopping task");
  const auto unreported = [&](const auto& entry) {
    const auto* node = rig_.swarm.State().Node(entry.second.node);
    return !entry.second.Stopped() && node != nullptr && node->alive && node->Down();
  };
  if (std::ranges::any_of(service.tasks, unreported))
    return findings_.Excuse("a machine was back, but had yet to report to Swarm");
  // Within a move, the controller times the stop on its own steady clock.
  if (rig_.Leader().clock_skew != Duration() && !watch.over_a_move)
    return findings_.Excuse("a wrong clock hid that a task was still stopping");
  Violate("signalled a stopping task again: " + service.name);
}

void Referee::JudgeRollback(const SimService& service) {
  ++findings_.counts["work: rollbacks carried out"];
  if (HoldsMove(*service.current)) return;
  if (const auto difference = Difference(service); !difference.empty())
    Violate("wrong rollback: " + difference);
}

void Referee::JudgeStart(const SimService& service, const Intent& intent) {
  ++findings_.counts["work: moves"];
  auto& watch = watches_[service.id];
  watch.floor = RecentLow(watch);
  watch.began = rig_.loop.Now();
  const bool draining = std::ranges::any_of(
      service.tasks, [&](auto& entry) { return drains_.Recent(entry.second.node) != nullptr; });
  // The label asks for a pin at all times. The volumes' referee sees to it that a pin moves
  // nothing.
  const auto labels = service.current->View()["Labels"];
  const bool standing_pin =
      labels["swarmctl.local-data"].Text() == "keep" && HoldsKeep(*service.current);
  if (!draining && !standing_pin && (intent.tied || intent.opted_out)) {
    Violate("rebalanced a tied or opted-out service: " + service.name);
  }
}

// A new credential replaces each task that was made under another Placement, move or no move.
bool Referee::OutdatedByCredential(const SimService& service, const SimTask& task) const {
  const Revision owners(owners_.IntentOf(service).spec, 0, {});
  return task.revision->sender.credential != service.current->sender.credential &&
         task.revision->Placement().Object() != owners.Placement().Object() &&
         !watches_.at(service.id).ours && !HoldsEdits(*service.current);
}

bool Referee::IsOurDoing(const SimService& service, const SimTask& task, StopCause cause) const {
  const auto& current = *service.current;
  const auto& watch = watches_.at(service.id);
  switch (cause) {
    case StopCause::kScaleDown:
      return watch.ours || watch.over_extra;
    case StopCause::kUpdate:
      // A task with an old image goes because of its owner's rollout, whoever wrote last.
      return (watch.ours || HoldsMove(current)) && current.SameContainer(*task.revision) &&
             !IsForceUpdate(service) && !OutdatedByCredential(service, task);
    case StopCause::kEnforcer:
      return true;
    case StopCause::kDrain:
      return rig_.settings.drain_strategy == planning::DrainStrategy::kStartFirst;
    default:
      return false;
  }
}

std::string_view Referee::ExcuseByOwner(const SimService& service, const SimTask& task,
                                        StopCause cause) const {
  const auto& watch = watches_.at(service.id);
  const auto since_write = rig_.loop.Now() - std::max(watch.written, setbacks_.LastFailover());
  if (cause == StopCause::kScaleDown && !watch.ours && watch.over_extra &&
      since_write < kSwarmsReaction)
    return "an owner's write took our extra replica away";
  // Swarm acts on the owner's write under our edits, or on our write that takes them out.
  const bool edits_act =
      HoldsEdits(*service.current) || (service.previous && HoldsEdits(*service.previous));
  if (cause != StopCause::kDrain && watch.edited_over > watch.began && edits_act)
    return "an owner wrote over our edits";
  if (cause == StopCause::kUpdate && !task.revision->Placement() &&
      task.revision->sender.credential != service.current->sender.credential) {
    return "a new credential met an absent Placement";
  }
  return {};
}

std::string_view Referee::ExcuseByFailover(const SimService& service, const SimTask& task,
                                           StopCause cause) const {
  const auto& watch = watches_.at(service.id);
  const auto failed_over = setbacks_.LastFailover();
  // A new leader acts on the mark afresh, and then writes each node as that reports to it.
  const bool met_mark = cause == StopCause::kEnforcer
                            ? rig_.loop.Now() - failed_over < kOldestNews
                            : cause == StopCause::kUpdate && watch.written < failed_over;
  if (IsUnplaceable(*service.current) && met_mark) return "a failover met a mark";
  if (cause != StopCause::kScaleDown) return {};
  // Even a task that is made after the election has its networks from the new leader.
  const auto label = service.current->View()["Labels"]["swarmctl.move"].Text();
  const bool doubted =
      !task.networks.empty() && label.find("the leader changed") != std::string_view::npos;
  if (watch.began < failed_over && doubted &&
      (ByController(*task.revision) || task.changed > watch.began) &&
      drains_.Find(task.node) == nullptr) {
    return "a failover cast doubt on a healthy replacement";
  }
  const auto started_in_failover = [](const auto& entry) {
    return entry.second.Running() && entry.second.started_in_failover;
  };
  if (task.changed > failed_over &&
      label.find(R"("abandoned":"cancelled")") != std::string_view::npos &&
      std::ranges::any_of(service.tasks, started_in_failover)) {
    return "a cancelled move left a task that had started in a failover";
  }
  return {};
}

// Each of these is listed in docs/internals/simulation.md.
std::string_view Referee::Excuse(const SimService& service, const SimTask& task, StopCause cause) {
  for (const auto excuse :
       {ExcuseByOwner(service, task, cause), ExcuseByFailover(service, task, cause),
        drains_.Excuse(service, task)}) {
    if (!excuse.empty()) return excuse;
  }
  if (cause == StopCause::kScaleDown &&
      rig_.loop.Now() - watches_.at(service.id).found_room < setbacks_.AgeOfNews()) {
    return "a replacement found room as we withdrew it";
  }
  return {};
}

void Referee::JudgeStop(const SimService& service, const SimTask& task, StopCause cause) {
  const auto& intent = owners_.IntentOf(service);
  auto& watch = watches_[service.id];
  if (!intent.MayOverlap()) {
    watch.floor.reset();
    return;
  }
  if (IsOurDoing(service, task, cause)) {
    const auto serving = CountServing(service);
    const auto floor = cause == StopCause::kDrain || !watch.floor ? serving + 1 : *watch.floor;
    if (serving >= std::min(floor, intent.Replicas())) return;
    const auto excuse = Excuse(service, task, cause);
    if (excuse.empty()) {
      return Violate(
          fmt::format("missing replica: {} fell to {} of {} when #{} stopped (cause {}){}",
                      service.name, serving, intent.Replicas(), task.serial,
                      static_cast<int>(cause), drains_.Describe(service, task)));
    }
    rig_.Trace(fmt::format("EXCUSED: #{}: {}", task.serial, excuse));
    findings_.Excuse(excuse);
  }
  if (watch.floor) --*watch.floor;
}

void Referee::JudgeDrain(const std::string& id, const Pending<reconcilers::DrainReport>& drain) {
  const auto* followed = drains_.Find(id);
  const bool waits = followed != nullptr && followed->waits;
  if (drain.took > rig_.settings.drain_timeout + (waits ? kOperatorsAnswerSlack : kAnswerSlack)) {
    Violate(fmt::format("late drain: {} waited {}", id, FormatDuration(drain.took)));
  }
  const auto* report = drain.Report();
  if (report == nullptr && drain.Refused()->message.starts_with("nothing was drained")) {
    ++findings_.counts["work: drains refused"];
    NoteDrainOver(id);
  }
  if (report == nullptr) return;
  ++findings_.counts[fmt::format("work: drains {}", Name(report->status))];
  const auto* node = rig_.swarm.State().Node(id);
  if (report->put_back) {
    ++findings_.counts["work: nodes put back"];
    NoteDrainOver(id);
    if (node != nullptr && node->Labels()["swarmctl.drain"])
      Violate("false answer: " + id + " was put back but is being drained");
  }
  if (report->status != reconcilers::DrainStatus::kDrained || node == nullptr || !node->alive)
    return;
  const auto still = [&](const std::string& what) {
    if (followed == nullptr || !followed->seen_down)
      return Violate(fmt::format("false answer: {} is drained but {}", id, what));
    findings_.Excuse("a node was down during its drain, and came back");
  };
  if (node->hidden_until > rig_.loop.Now()) still("a container is still stopping");
  for (const auto& [service_id, service] : rig_.swarm.State().services) {
    for (const auto& [serial, task] : service.tasks) {
      if (task.node == id && task.state == TaskState::kRunning &&
          service.current->mode != Revision::Mode::kJob) {
        still("runs " + service.name);
      }
    }
  }
}

// Tasks that wait for a node are Swarm's business, unless an edit of ours keeps them from one.
std::string Referee::Shortfall(const SimService& service) const {
  if (owners_.IntentOf(service).untouchable) return {};
  std::set<std::int64_t> slots;
  for (const auto& [serial, task] : service.tasks) {
    if (task.Running() || (task.Wanted() && task.revision->restart_delay > 1min))
      slots.insert(task.slot);
    if (!task.Wanted() || !task.node.empty()) continue;
    if (IsUnplaceable(*task.revision)) return service.name + " has a task that we made unplaceable";
    slots.insert(task.slot);
  }
  const auto serving = std::ssize(slots);
  if (!service.current->restarts || serving == service.current->replicas) return {};
  return fmt::format("{} runs {} of {}", service.name, serving, service.current->replicas);
}

std::vector<std::string> Referee::Unsettled() const {
  auto found = rig_.Leftovers();
  std::erase_if(found, IsOwnersCrash);
  for (const auto& [id, node] : rig_.swarm.State().nodes) {
    if (node.Availability() == "pause") found.push_back(id + " is paused");
  }
  for (const auto& [id, service] : rig_.swarm.State().services) {
    // A rollback is the owner's write, whoever sends it.
    if (owners_.IsRestored(service.current))
      std::erase(found, service.name + " would roll back into a move");
    if (owners_.AwaitsRollback(service)) found.push_back(service.name + " was not rolled back");
    if (RestsWithLabel(service)) {
      for (const auto* what : {" has a move", " has a marker", " would roll back into a move"})
        std::erase(found, service.name + what);
      if (HoldsMove(*service.current)) continue;
    }
    for (const auto& problem : {Difference(service), Shortfall(service)}) {
      if (!problem.empty()) found.push_back(problem);
    }
  }
  for (auto& instance : rig_.instances) {
    const auto status = instance.Controller().CurrentStatus();
    if (status.state != (&instance == &rig_.Leader() ? "idle" : "follower")) {
      found.push_back(fmt::format("{} is {}", instance.name, status.state));
    }
    for (const auto& [queue, depth] : status.queue_depths) {
      if (depth != 0)
        found.push_back(fmt::format("{} has work in its {} queue", instance.name, queue));
    }
    if (!std::ranges::all_of(status.moves, &reconcilers::Status::Move::awaits_room) ||
        !status.drains.empty())
      found.push_back(instance.name + " is busy");
  }
  return found;
}

}  // namespace swarmctl::test
