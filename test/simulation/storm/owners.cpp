#include "test/simulation/storm/owners.hpp"

#include <fmt/core.h>
#include <algorithm>

namespace swarmctl::test {

using namespace std::chrono_literals;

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
  if (intents_.contains(service.current)) return;
  intents_[service.current] =
      writing_ ? *std::exchange(writing_, {}) : intents_.at(service.previous);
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
      spec.LocalVolume();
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
      intent.confined = true;
      spec.HostPort(8000 + serial_).Set(kReplicasPath, 2);
      break;
    case 10:
      intent.confined = true;
      spec.Set("TaskTemplate/Placement/MaxReplicas", 2);
      break;
    case 11:
      intent.confined = true;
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

void Owners::CreateService() {
  writing_ = Invent(fmt::format("s{}", ++serial_));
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

void Owners::Rollback(const std::string& id) {
  const auto& previous = rig_.swarm.Service(id).previous;
  // Going back to an absent Placement crashes a manager, whoever made the write between.
  if (previous && previous->Placement()) rig_.swarm.Rollback(id);
}

void Owners::Replace(const std::string& id) {
  rig_.swarm.RemoveService(id);
  CreateService();
}

void Owners::Repair() {
  for (const auto& [id, service] : rig_.swarm.State().services) {
    // Replicas that the owner did not ask for are not the owner's to remove.
    const bool no_room = std::ranges::any_of(service.tasks, [&](const auto& entry) {
      const SimTask& task = entry.second;
      return task.Wanted() && task.node.empty() && rig_.loop.Now() - task.changed > 1min;
    });
    if (no_room && !service.update_state.empty() &&
        service.current->replicas == IntentOf(service).Replicas()) {
      Patch(id, [](json::object& spec) { FieldAt(spec, kReplicasPath) = 0; });
    }
    if (!IsBroken(*service.current) && !service.update_state.ends_with("paused")) continue;
    const auto image = fmt::format("app:{}", ++serial_ + 1);
    Patch(id, [&](json::object& spec) { FieldAt(spec, kImagePath) = image; });
  }
}

}  // namespace swarmctl::test
