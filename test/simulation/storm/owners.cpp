#include "test/simulation/storm/owners.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace swarmctl::test {

using namespace std::chrono_literals;

namespace {

// After a write, Swarm stops each old task that a start-first update has given a new one.
bool AnyWriteCostsAReplica(const SimService& service, std::int64_t replicas) {
  std::map<std::int64_t, int> wanted;
  for (const auto& [serial, task] : service.tasks) wanted[task.slot] += task.Wanted() ? 1 : 0;
  std::int64_t spared = 0;
  std::int64_t stopped = 0;
  for (const auto& [serial, task] : service.tasks) {
    if (task.Running()) ++(wanted[task.slot] > 1 ? stopped : spared);
  }
  return stopped > 0 && spared < replicas;
}

}  // namespace

std::int64_t Intent::Replicas() const {
  return JsonView(spec)["Mode"]["Replicated"]["Replicas"].Integer();
}

bool Intent::MayOverlap() const {
  const JsonView view(spec);
  const bool restarts = view["TaskTemplate"]["RestartPolicy"]["Condition"].Text() != "none";
  return !exclusive && !untouchable && (restarts || Replicas() == 1) &&
         (Replicas() > 1 || view["UpdateConfig"]["Order"].Text() == "start-first" ||
          view["Labels"]["swarmctl.overlap"].Text() == "true");
}

Owners::Owners(Rig& rig, Random& random) : rig_(rig), random_(random) {
  rig.swarm.OnChange(scope_.Token(), [this](const Change& change) { Notice(change); });
}

void Owners::Notice(const Change& change) {
  if (change.kind != Change::Kind::kService) return;
  const auto& service = rig_.swarm.Service(change.id);
  const auto before = std::exchange(current_[service.id], service.current);
  if (before == service.current) return;
  auto rollback = rollbacks_.extract(service.id);
  if (writing_) {
    auto& intent = intents_[service.current] = *std::exchange(writing_, {});
    const auto* earlier = before ? &intents_.at(before) : nullptr;
    const bool differs = earlier != nullptr && earlier->spec != intent.spec &&
                         !earlier->hidden_scale_from && !intent.hidden_scale_from;
    intent.previous = differs ? std::make_shared<Intent>(*earlier) : nullptr;
  } else if (!intents_.contains(service.current)) {
    const bool restores = rollback && !SaidRollbackIsLost(service);
    intents_[service.current] = restores ? rollback.mapped() : intents_.at(before);
    if (restores) restored_.insert(service.current);
  } else if (!service.previous) {
    // Swarm has rolled a failed update back, and that leaves no previous spec.
    intents_.at(service.current).previous.reset();
  } else {
    auto wanted = *intents_.at(before).previous;
    wanted.previous = std::make_shared<Intent>(intents_.at(before));
    if (auto& now = intents_.at(service.current); now.spec == wanted.spec) {
      now = std::move(wanted);
    } else {
      rollbacks_.emplace(service.id, std::move(wanted));
    }
  }
}

bool Owners::SaidRollbackIsLost(const SimService& service) const {
  return std::ranges::any_of(rig_.Logs("harm done"), [&](const Logged& line) {
    const JsonView fields(line.fields);
    return fields["kind"].Text() == "rollback_lost" && fields["service"].Text() == service.name;
  });
}

const Intent& Owners::IntentOf(const SimService& service) const {
  return intents_.at(service.current);
}

bool Owners::IsBroken(const Revision& revision) {
  return revision.Task()["ContainerSpec"]["Image"].Text().starts_with("broken");
}

Intent Owners::Invent(const std::string& name) {
  Intent intent;
  Spec spec(name, random_.Between(1, 5));
  if (random_.Percent(30)) spec.StartFirst();
  if (random_.Percent(20)) {
    spec.Set("UpdateConfig/FailureAction", "rollback").Set("UpdateConfig/Parallelism", 2);
  }
  if (random_.Percent(20)) spec.SpreadOver("node.labels.zone");
  if (random_.Percent(20)) spec.Reserve(std::int64_t{64} << 20);
  if (random_.Percent(20)) spec.Set("TaskTemplate/Networks", json::array());
  if (random_.Percent(60)) spec.Set("TaskTemplate/RestartPolicy/Delay", Duration(500ms).count());
  if (random_.Percent(20)) spec.NoHealthCheck().Label("swarmctl.soak", "2s");
  if (random_.Percent(20)) spec.Set("RollbackConfig/Parallelism", 2);
  switch (random_.Between(0, 21)) {
    case 0:
      intent.untouchable = true;
      random_.Percent(70) ? spec.Global() : spec.Job();
      break;
    case 1:
      intent.untouchable = true;
      spec.Label("swarmctl.move", random_.Percent(50) ? R"({"v":99})" : "{corrupt");
      break;
    case 2:
    case 3:
      intent.tied = intent.exclusive = true;
      spec.Append("TaskTemplate/ContainerSpec/Mounts",
                  json::object{{"Type", "volume"}, {"Source", name}, {"Target", "/data"}});
      if (random_.Percent(30)) spec.Label("swarmctl.local-data", "keep");
      break;
    case 4:
    case 5:
      intent.opted_out = true;
      spec.Label("swarmctl.rebalance", "false");
      break;
    case 6:
      intent.exclusive = true;
      spec.UsesSlot();
      break;
    case 7:
      intent.exclusive = true;
      spec.Label("swarmctl.overlap", "false");
      break;
    case 8:
      spec.Label("swarmctl.overlap", "true");
      break;
    case 9:
      spec.HostPort(8000 + serial_).Set(kReplicasPath, 2);
      break;
    case 10:
      spec.Set("TaskTemplate/Placement/MaxReplicas", 2);
      break;
    case 11:
      spec.Constraint("node.labels.zone==a");
      break;
    case 12:
      spec.Set("TaskTemplate/RestartPolicy/Condition", "none");
      break;
    case 13:
      spec.Set("TaskTemplate/Placement", nullptr);
      break;
    default:
      break;
  }
  intent.spec = spec;
  return intent;
}

void Owners::MakeAwkward(Intent& intent) {
  const auto choice = random_.Between(0, 5);
  if (choice < 2) {
    FieldAt(intent.spec, "TaskTemplate/Resources/Reservations/MemoryBytes") =
        std::int64_t{choice == 0 ? 2200 : 4400} << 20;
    FieldAt(intent.spec, kReplicasPath) = std::min<std::int64_t>(intent.Replicas(), 2);
  } else if (choice == 2) {
    FieldAt(intent.spec, "TaskTemplate/ContainerSpec/StopGracePeriod") = Duration(8s).count();
  } else if (choice == 3) {
    FieldAt(intent.spec, "TaskTemplate/RestartPolicy/Delay") = Duration(1h).count();
    FieldAt(intent.spec, kImagePath) = "cron:1";
  }
}

void Owners::CreateService(bool awkward) {
  writing_ = Invent(fmt::format("s{}", ++serial_));
  if (awkward && !writing_->untouchable) MakeAwkward(*writing_);
  rig_.swarm.Create(writing_->spec);
}

void Owners::Patch(const std::string& id, const EditSpec& edit, Sender sender) {
  if (!writing_) writing_ = IntentOf(rig_.swarm.Service(id));
  edit(writing_->spec);
  rig_.swarm.EditService(id, edit, std::move(sender));
}

void Owners::Deploy(const std::string& id) {
  const auto image = fmt::format("{}:{}", random_.Percent(20) ? "broken" : "app", ++serial_ + 1);
  Patch(id, [&](json::object& spec) { FieldAt(spec, kImagePath) = image; });
}

void Owners::Scale(const std::string& id) {
  const auto& service = rig_.swarm.Service(id);
  if (service.current->mode != Revision::Mode::kReplicated) return;
  const auto replicas = random_.Between<std::int64_t>(0, 6);
  writing_ = IntentOf(service);
  const auto before = writing_->hidden_scale_from.value_or(writing_->Replicas());
  writing_->hidden_scale_from.reset();
  // The count that we hold is also in our label, where an earlier scale has left it.
  const auto label = service.current->View()["Labels"][state::kMoveLabel].Text();
  if (const auto move = state::OpenRecord(state::kMoveLabel, label)) {
    const JsonView held(*move);
    if (held["extra"].Integer() > 0 &&
        replicas == held["replicas"].Integer() + held["extra"].Integer())
      writing_->hidden_scale_from = held["replicas"].Integer();
  }
  if (replicas == service.current->replicas) writing_->hidden_scale_from = before;
  Patch(id, [&](json::object& spec) { FieldAt(spec, kReplicasPath) = replicas; });
}

// These are the parts of a spec that a move edits too.
void Owners::Tweak(const std::string& id) {
  const auto mark = ++serial_;
  const auto& intent = IntentOf(rig_.swarm.Service(id));
  const auto choice = random_.Between(0, intent.spec.contains("UpdateConfig") ? 2 : 1);
  Patch(id, [&](json::object& spec) {
    if (choice == 0) FieldAt(spec, "Labels/release") = std::to_string(mark);
    if (choice == 2) FieldAt(spec, "UpdateConfig/Delay") = Duration(mark * 1ms).count();
    if (choice != 1) return;
    auto& constraints = FieldAt(spec, "TaskTemplate/Placement/Constraints");
    if (constraints.is_null()) constraints.emplace_array();
    constraints.get_array().emplace_back(fmt::format("node.labels.rack!=r{}", mark));
  });
}

void Owners::RotateCredential(const std::string& id) {
  const Sender sender{.credential = std::to_string(++serial_)};
  Patch(id, [&](json::object& spec) { FieldAt(spec, "Labels/login") = sender.credential; }, sender);
}

void Owners::Overwrite(const std::string& id) {
  writing_ = IntentOf(rig_.swarm.Service(id));
  writing_->hidden_scale_from.reset();
  ObjectAt(ObjectAt(writing_->spec, "TaskTemplate"), "Placement");
  FieldAt(writing_->spec, kImagePath) = fmt::format("app:{}", ++serial_ + 1);
  rig_.swarm.EditService(id, [&](json::object& spec) { spec = writing_->spec; });
}

bool Owners::Rollback(const std::string& id) {
  const auto& service = rig_.swarm.Service(id);
  if (!IntentOf(service).previous || AwaitsRollback(service) || SaidRollbackIsLost(service))
    return false;
  // Going back to an absent Placement crashes a manager, whoever made the write between.
  if (!service.previous->Placement()) return false;
  rig_.swarm.Rollback(id);
  return true;
}

void Owners::Replace(const std::string& id) {
  rig_.swarm.RemoveService(id);
  CreateService();
}

void Owners::Repair() {
  for (const auto& [id, service] : rig_.swarm.State().services) {
    // The operator lets a service go whose node will not take it back.
    const auto label = service.current->View()["Labels"]["swarmctl.move"].Text();
    if (label.find(R"("step":"keep")") != std::string_view::npos &&
        rig_.swarm.Serving(id) < std::max<std::int64_t>(service.current->replicas, 1)) {
      Patch(id, [](json::object& spec) { FieldAt(spec, "Labels/swarmctl.local-data") = "move"; });
    }
    // Replicas that the owner did not ask for are not the owner's to remove, unless no write could
    // remove them without a loss.
    const bool no_room = std::ranges::any_of(service.tasks, [&](const auto& entry) {
      const SimTask& task = entry.second;
      return task.Wanted() && task.node.empty() && rig_.loop.Now() - task.changed > 1min;
    });
    if (no_room && !service.update_state.empty() &&
        (service.current->replicas == IntentOf(service).Replicas() ||
         AnyWriteCostsAReplica(service, IntentOf(service).Replicas()))) {
      Patch(id, [](json::object& spec) { FieldAt(spec, kReplicasPath) = 0; });
    }
    // A rollout waits for ever on a starting task that is scaled away or loses its node. One that
    // follows a write of ours is not mended, so that it shows.
    const bool theirs =
        service.update_state == "rollback_started" ||
        (service.update_state == "updating" && service.current->sender.name == Sender().name);
    const bool hangs =
        theirs && rig_.loop.WallNow() > ParseTimestamp(service.updated_at).value() + 4min;
    if (!IsBroken(*service.current) && !service.update_state.ends_with("paused") && !hangs)
      continue;
    const auto image = fmt::format("app:{}", ++serial_ + 1);
    Patch(id, [&](json::object& spec) { FieldAt(spec, kImagePath) = image; });
  }
}

}  // namespace swarmctl::test
