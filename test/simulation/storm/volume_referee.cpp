#include "test/simulation/storm/volume_referee.hpp"

#include <fmt/core.h>

namespace swarmctl::test {
namespace {

bool MountsAVolume(const Revision& revision) {
  return revision.mode == Revision::Mode::kReplicated &&
         !revision.Task()["ContainerSpec"]["Mounts"].Array().empty();
}

std::string_view OwnersLabel(const SimService& service, const std::string& name) {
  return service.current->View()["Labels"]["swarmctl." + name].Text();
}

bool HoldsPin(const Revision& revision) {
  return revision.View()["Labels"]["swarmctl.move"].Text().find(R"("step":"keep")") !=
         std::string_view::npos;
}

bool SentByController(const Revision& revision) { return revision.sender.name != Sender().name; }

bool DrainedByController(const SimNode& node) {
  return node.Availability() == "drain" &&
         (node.Labels()["swarmctl.drain"] || node.Labels()["swarmctl.drained"] ||
          node.Labels()["swarmctl.round"] || node.Labels()["swarmctl.retired"]);
}

}  // namespace

VolumeReferee::VolumeReferee(Rig& rig, Findings& findings) : rig_(rig), findings_(findings) {
  rig.swarm.OnChange(scope_.Token(), [this](const Change& change) { Notice(change); });
}

void VolumeReferee::NoteTrueCopy(const std::string& service, const std::string& node) {
  auto& volume = volumes_.at(service);
  volume.home = node;
  volume.only_copies = {node};
}

std::set<std::string> VolumeReferee::StrayCopiesOf(const std::string& service) const {
  auto copies = volumes_.at(service).only_copies;
  copies.erase(HomeOf(service));
  return copies;
}

void VolumeReferee::Violate(std::string what) {
  rig_.Trace("VIOLATION: " + what);
  findings_.violations.push_back(std::move(what));
}

void VolumeReferee::Notice(const Change& change) {
  if (change.kind == Change::Kind::kNode) {
    const auto& node = rig_.swarm.Node(change.id);
    if (change.action == "remove") JudgeRemoval(node);
    if (node.Labels()["swarmctl.drain"].Text().find(R"("local_data":"move")") !=
        std::string_view::npos)
      may_leave_.insert(node.id);
    return;
  }
  const auto& service = rig_.swarm.Service(change.id);
  if (!MountsAVolume(*service.current)) return;
  if (change.kind == Change::Kind::kService) return NoticeSpec(service);
  NoticeTask(service, service.tasks.at(change.task), change.action == "remove");
}

void VolumeReferee::NoticeSpec(const SimService& service) {
  auto& volume = volumes_[service.name];
  if (service.tasks.empty()) volume.we_stopped_it = false;
  const bool pinned = HoldsPin(*service.current);
  if (std::exchange(volume.pinned, pinned) && !pinned && !SentByController(*service.current))
    volume.pin_was_dropped = true;
  if (!SentByController(*service.current) && service.current->replicas > 1) volume.shared = true;
}

void VolumeReferee::NoticeTask(const SimService& service, const SimTask& task, bool removed) {
  auto& volume = volumes_[service.name];
  const auto* node = rig_.swarm.State().Node(task.node);
  const auto writer = volume.writers.find(task.serial);
  if (writer == volume.writers.end()) {
    if (task.state == TaskState::kStarting && !removed) JudgeStart(service, task);
    return;
  }
  if (!task.Wanted() && volume.stopped.insert(task.serial).second) {
    writer->second.stopped_under = service.current;
    const bool by_itself = task.Stopped() || node == nullptr || node->Down();
    volume.we_stopped_it = !by_itself && (node->Evicts() ? DrainedByController(*node)
                                                         : SentByController(*service.current) &&
                                                               task.revision != service.current);
  }
  if (task.Stopped()) {
    volume.writers.erase(writer);
  } else if (removed) {
    writer->second.until = node == nullptr ? rig_.loop.Now() : node->hidden_until;
  }
}

bool VolumeReferee::MayMove(const SimService& service, const std::string& from) const {
  const auto label = OwnersLabel(service, "local-data");
  if (!label.empty()) return label == "move";
  return OwnersLabel(service, "rebalance") == "true" || may_leave_.contains(from) ||
         rig_.settings.data.choice == state::LocalData::kMove;
}

void VolumeReferee::JudgeStart(const SimService& service, const SimTask& task) {
  auto& volume = volumes_[service.name];
  const auto& node = rig_.swarm.Node(task.node);
  const bool we_stopped_it = std::exchange(volume.we_stopped_it, false);
  const bool dropped = std::exchange(volume.pin_was_dropped, false);
  const auto beside = std::ranges::find_if(volume.writers, [&](const auto& other) {
    return other.second.node == node.id && other.second.boot == node.boots &&
           other.second.until.value_or(Time::max()) > rig_.loop.Now();
  });
  // A pin of ours is what brings the two to one node, whoever began the update.
  if (beside != volume.writers.end() && !volume.shared &&
      OwnersLabel(service, "overlap") != "true") {
    const auto& stopped_under = beside->second.stopped_under;
    const bool by_owner = !SentByController(*task.revision);
    if (dropped || (by_owner && !HoldsPin(*task.revision))) {
      findings_.Excuse("an owner's write put two writers on a volume");
    } else if (by_owner && stopped_under && stopped_under != task.revision) {
      // That write made Swarm forget which task it was waiting for.
      findings_.Excuse("an owner wrote a pinned service while its task was stopping");
    } else {
      Violate(fmt::format("two tasks of {} write to its volume on {}", service.name, node.id));
    }
  }
  volume.writers[task.serial] = {node.id, node.boots};
  ++findings_.counts["work: starts on a volume"];

  const auto last = std::exchange(volume.last, node.id);
  if (volume.home.empty() || volume.shared || MayMove(service, volume.home)) {
    if (volume.home != node.id) volume.only_copies.erase(volume.home);
    volume.home = node.id;
  } else if (node.id != last && node.id != volume.home) {
    const bool was_pinned = HoldsPin(*task.revision);
    if ((we_stopped_it || was_pinned) && !dropped && !MayMove(service, last)) {
      Violate(fmt::format("started {} on {} copy of its volume, on {}", service.name,
                          volume.only_copies.contains(node.id) ? "a stale" : "an empty", node.id));
    }
    findings_.Excuse("Swarm or an owner started a task away from its data");
  }
  if (!volume.shared) volume.only_copies.insert(node.id);
}

void VolumeReferee::JudgeRemoval(const SimNode& node) {
  // A node that is not labelled as ours to remove was removed by an operator.
  if (!node.Labels()["swarmctl.retired"] && !rig_.settings.reap_after) return;
  for (const auto& [name, volume] : volumes_) {
    const auto* service = rig_.swarm.State().Service(name);
    if (volume.shared || !volume.only_copies.contains(node.id) || may_leave_.contains(node.id) ||
        (service != nullptr && MayMove(*service, node.id)))
      continue;
    Violate(fmt::format("removed {}, which has the only copy of writes of {}", node.id, name));
  }
}

}  // namespace swarmctl::test
