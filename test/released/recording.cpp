#include "test/released/recording.hpp"

#include <algorithm>
#include <filesystem>
#include <stdexcept>

#include "base/file.hpp"
#include "clients/base64.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLargestRecording = std::size_t{1} << 20U;

void ReplaceAll(std::string& text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
}

TaskState TaskStateNamed(std::string_view name) {
  for (const auto state :
       {TaskState::kPending, TaskState::kStarting, TaskState::kRunning, TaskState::kShutdown,
        TaskState::kFailed, TaskState::kRejected, TaskState::kRemove}) {
    if (Name(state) == name) return state;
  }
  throw std::invalid_argument("a task at rest cannot be " + std::string(name));
}

RevisionPtr RevisionOf(json::object spec) {
  // Rig::Leftovers overlooks a move in the previous spec if the owner wrote last.
  return std::make_shared<Revision>(std::move(spec), 0, Sender{.name = "release"},
                                    Machine().engine);
}

SimService ServiceOf(JsonView recording, Time now) {
  const auto stored = recording["service"];
  SimService service{.id = stored["ID"].String(),
                     .name = stored["Spec"]["Name"].String(),
                     .version = stored["Version"]["Index"].Integer(),
                     .current = RevisionOf(stored["Spec"].Object()),
                     .update_state = stored["UpdateStatus"]["State"].String(),
                     .update_message = stored["UpdateStatus"]["Message"].String()};
  if (stored["PreviousSpec"]) service.previous = RevisionOf(stored["PreviousSpec"].Object());
  for (const auto task : recording["tasks"].Items()) {
    auto spec = stored["Spec"].Object();
    ObjectAt(spec, "TaskTemplate")["Placement"] = task["Placement"].Copy();
    const auto serial = std::ssize(service.tasks) + 1;
    service.tasks[serial] = {.serial = serial,
                             .version = task["Version"].Integer(),
                             .slot = task["Slot"].Integer(),
                             .node = task["NodeID"].String(),
                             .revision = RevisionOf(std::move(spec)),
                             .desired = TaskStateNamed(task["DesiredState"].Text()),
                             .state = TaskStateNamed(task["State"].Text()),
                             .error = task["Err"].String(),
                             .changed = now,
                             .created_at = task["CreatedAt"].String()};
  }
  return service;
}

// A request's age decides whether it is still carried out.
void PutAsItWasWritten(JsonView config, Rig& rig) {
  const auto age = rig.loop.WallNow() - ParseTimestamp(config["UpdatedAt"].Text()).value();
  rig.loop.JumpWallClock(-age);
  rig.swarm.PutConfig(ConfigSpec(config));
  rig.loop.JumpWallClock(age);
}

}  // namespace

json::object ConfigSpec(JsonView recorded) {
  return {{"Name", recorded["Name"].Text()},
          {"Labels", recorded["Labels"].Copy()},
          {"Data", clients::EncodeBase64(recorded["Text"].Text())}};
}

std::vector<Recording> Recordings() {
  std::vector<Recording> all;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SWARMCTL_RELEASES)) {
    const auto folder = entry.path().parent_path();
    if (folder.filename() != "labels") continue;
    auto name = folder.parent_path().filename().string() + "_" + entry.path().stem().string();
    std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-'; }, '_');
    all.push_back({std::move(name), ReadFile(entry.path(), kLargestRecording).value()});
  }
  if (all.empty()) throw std::runtime_error("there are no recordings in " SWARMCTL_RELEASES);
  std::ranges::sort(all, {}, &Recording::name);
  return all;
}

json::object Restore(const Recording& recording, Duration after, Rig& rig) {
  // A worker that had just joined would be owed a pass with no label to say so.
  constexpr Duration kAgeOfWorkers = 1h;
  const auto unnamed = recording.Parsed();
  const auto made = ParseTimestamp(JsonView(unnamed)["time"].Text()).value();
  rig.loop.JumpWallClock(made + after - kAgeOfWorkers - rig.loop.WallNow());

  auto text = recording.text;
  ReplaceAll(text, "<web>", "web-id");
  ReplaceAll(text, "<m1>", rig.swarm.Node("m1").id);
  for (const auto& worker : unnamed.at("workers").as_object()) {
    const std::string hostname(worker.key());
    ReplaceAll(text, "<" + hostname + ">", rig.swarm.Join({.hostname = hostname}));
  }
  auto named = ParseJson(text).value().as_object();
  for (const auto& worker : named.at("workers").as_object()) {
    rig.swarm.EditNode(worker.key(),
                       [&](json::object& spec) { spec = worker.value().as_object(); });
  }
  for (const auto& worker : JsonView(named)["down"].Strings()) rig.swarm.Kill(worker);
  rig.loop.RunFor(kAgeOfWorkers);
  for (const auto config : JsonView(named)["configs"].Items()) PutAsItWasWritten(config, rig);
  rig.swarm.Adopt(ServiceOf(JsonView(named), rig.loop.Now()));
  return named;
}

}  // namespace swarmctl::test
