#include "clients/kernel_use.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <algorithm>
#include <functional>

#include "base/file.hpp"
#include "base/text.hpp"

namespace swarmctl::clients {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestKernelFile = 1UL << 20U;
constexpr int kDeepestCgroup = 16;

// The numbers on the line that begins with `key`, or with no key on the first line.
std::vector<double> NumbersOf(std::string_view text, std::string_view key) {
  std::vector<double> numbers;
  for (const auto line : Split(text, '\n')) {
    if (!key.empty() && line.substr(0, line.find(' ')) != key) continue;
    for (const auto word : Split(line, ' ')) {
      if (const auto number = ParseInteger(word)) numbers.push_back(static_cast<double>(*number));
    }
    break;
  }
  return numbers;
}

std::optional<double> NumberIn(const fs::path& file, std::string_view key = {}) {
  const auto text = ReadFile(file, kLargestKernelFile);
  const auto numbers = text ? NumbersOf(*text, key) : std::vector<double>();
  return numbers.empty() ? std::nullopt : std::optional(numbers.front());
}

// The folder is the container's ID under the cgroupfs driver, and docker-ID.scope under systemd's.
state::ContainerId ContainerNamed(std::string_view name) {
  if (name.starts_with("docker-") && name.ends_with(".scope"))
    name = name.substr(7, name.size() - 13);
  const bool is_id =
      name.size() == 64 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
  return is_id ? state::ParseContainerId(name) : 0;
}

using VisitContainer = std::function<void(state::ContainerId, const fs::path&)>;

// What is inside a container is counted with it, so the search does not go there.
void EachContainer(const fs::path& folder, const std::string& parent, const VisitContainer& visit,
                   int depth = 0) {
  const bool inside = parent.empty() || folder.native().ends_with("/" + parent);
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (std::error_code gone; !entry->is_directory(gone)) continue;
    if (const auto id = ContainerNamed(entry->path().filename().native())) {
      if (inside) visit(id, entry->path());
    } else if (depth < kDeepestCgroup) {
      EachContainer(entry->path(), inside ? "" : parent, visit, depth + 1);
    }
  }
}

std::optional<double> WorkingSet(const fs::path& folder, bool version2) {
  const auto used = NumberIn(folder / (version2 ? "memory.current" : "memory.usage_in_bytes"));
  const auto inactive =
      NumberIn(folder / "memory.stat", version2 ? "inactive_file" : "total_inactive_file");
  if (!used || !inactive) return std::nullopt;
  return std::max(*used - *inactive, 0.0);
}

Result<KernelCounters::Counter> ReadMachine(const fs::path& proc) {
  const auto total = NumberIn(proc / "meminfo", "MemTotal:");
  const auto available = NumberIn(proc / "meminfo", "MemAvailable:");
  const auto stat = ReadFile(proc / "stat", kLargestKernelFile);
  const auto ticks = stat ? NumbersOf(*stat, "cpu") : std::vector<double>();
  if (!total || !available || ticks.size() < 8)
    return Error{fmt::format("cannot read meminfo and stat in {}", Quote(proc.native()))};
  // All but idle and iowait. Time that the hypervisor took is not to be had either.
  const double busy = ticks[0] + ticks[1] + ticks[2] + ticks[5] + ticks[6] + ticks[7];
  return KernelCounters::Counter{(*total - *available) * 1024,
                                 busy / static_cast<double>(sysconf(_SC_CLK_TCK))};
}

}  // namespace

Result<KernelCounters> ReadKernelCounters(const KernelPaths& paths) {
  std::error_code ignored;
  const bool version2 = fs::exists(paths.cgroups / "cgroup.controllers", ignored);
  const auto memory = version2 ? paths.cgroups : paths.cgroups / "memory";
  if (!version2 && !fs::exists(memory / "memory.stat", ignored))
    return Error{
        fmt::format("{} has no cgroups with a memory controller", Quote(paths.cgroups.native()))};

  KernelCounters counters;
  EachContainer(memory, paths.parent, [&](state::ContainerId id, const fs::path& folder) {
    if (const auto bytes = WorkingSet(folder, version2))
      counters.containers[id] = {
          *bytes, version2 ? NumberIn(folder / "cpu.stat", "usage_usec").value_or(0) / 1e6 : 0};
  });
  if (!version2) {
    EachContainer(paths.cgroups / "cpuacct", paths.parent,
                  [&](state::ContainerId id, const fs::path& folder) {
                    if (counters.containers.contains(id))
                      counters.containers[id].cpu_seconds =
                          NumberIn(folder / "cpuacct.usage").value_or(0) / 1e9;
                  });
  }
  if (!paths.parent.empty()) return counters;
  const auto machine = ReadMachine(paths.proc);
  if (!machine) return machine.error();
  counters.machine = *machine;
  return counters;
}

state::UsageReport UseBetween(const KernelCounters& before, const KernelCounters& now,
                              Duration apart) {
  const auto use = [&](const KernelCounters::Counter& counter, double earlier_seconds) {
    return state::Use{counter.memory_bytes,
                      std::max(counter.cpu_seconds - earlier_seconds, 0.0) / Seconds(apart)};
  };
  state::UsageReport report;
  for (const auto& [id, counter] : now.containers) {
    const auto earlier = before.containers.find(id);
    const auto one = report.containers[id] =
        use(counter, earlier == before.containers.end() ? 0 : earlier->second.cpu_seconds);
    report.node = {report.node.memory_bytes + one.memory_bytes, report.node.cpus + one.cpus};
  }
  if (now.machine && before.machine) report.node = use(*now.machine, before.machine->cpu_seconds);
  return report;
}

}  // namespace swarmctl::clients
