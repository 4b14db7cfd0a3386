#include "state/task.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "state/local_data.hpp"
#include "state/timestamps.hpp"

namespace swarmctl::state {
namespace {

constexpr std::array<std::string_view, 14> kTaskStateNames{
    "new",     "pending",  "assigned", "accepted", "preparing", "ready",  "starting",
    "running", "complete", "shutdown", "failed",   "rejected",  "remove", "orphaned"};
constexpr std::size_t kLongestTaskError = 500;
// A new network is written once more as its addresses are allocated, perhaps after its first task.
constexpr Duration kNetworkSetUp = std::chrono::seconds(2);

// A state that we do not know counts as neither running nor stopped.
TaskState DecodeTaskState(std::string_view text) {
  const auto* found = std::ranges::find(kTaskStateNames, text);
  return found == kTaskStateNames.end() ? TaskState::kNew
                                        : static_cast<TaskState>(found - kTaskStateNames.begin());
}

}  // namespace

std::string_view Name(TaskState state) {
  return kTaskStateNames.at(static_cast<std::size_t>(state));
}

ContainerId ParseContainerId(std::string_view text) {
  constexpr std::size_t kDigits = 12;
  if (text.size() < kDigits) return 0;
  ContainerId id = 0;
  const auto* end = &text[0] + kDigits;
  return std::from_chars(&text[0], end, id, 16).ptr == end ? id : 0;
}

Result<Task> DecodeTask(JsonView task) {
  if (task["ID"].Text().empty()) return Error{"a task has no ID"};
  const auto status = task["Status"];
  Task decoded{.id = {task["ID"].String()},
               .service = {task["ServiceID"].String()},
               .node = {task["NodeID"].String()},
               .version = task["Version"]["Index"].Integer(),
               .slot = task["Slot"].Integer(),
               .force_update = task["Spec"]["ForceUpdate"].Integer(),
               .desired = DecodeTaskState(task["DesiredState"].Text()),
               .state = DecodeTaskState(status["State"].Text()),
               .error = std::string(status["Err"].Text().substr(0, kLongestTaskError)),
               .created = TimeOf(task["CreatedAt"]),
               .changed = TimeOf(status["Timestamp"]),
               .container = ParseContainerId(status["ContainerStatus"]["ContainerID"].Text())};
  for (const auto& attachment : task["NetworksAttachments"].Array()) {
    const auto network = JsonView(attachment)["Network"];
    decoded.network_version =
        std::max(decoded.network_version, network["Version"]["Index"].Integer());
    const auto updated = TimeOf(network["UpdatedAt"]);
    if (updated > decoded.created && updated > TimeOf(network["CreatedAt"]) + kNetworkSetUp)
      decoded.outlived_leader = true;
  }
  for (auto& mount : DecodeDataMounts(task["Spec"]["ContainerSpec"]["Mounts"]))
    decoded.mounted.push_back(std::move(mount.name));
  return decoded;
}

}  // namespace swarmctl::state
