#include "operations/data/corrections.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/own_configs.hpp"
#include "cmd/terminal.hpp"
#include "operations/inspect/plan.hpp"
#include "operations/leader/published.hpp"
#include "planning/data/observe.hpp"
#include "planning/health/assess.hpp"
#include "planning/health/slots.hpp"
#include "planning/model/constraints.hpp"
#include "planning/model/timing.hpp"

namespace swarmctl::cmd {
namespace {

using namespace std::chrono_literals;

// The leader writes the record too, whenever a task starts somewhere new.
constexpr int kTriesToCorrect = 5;
// The leader reads the record again at each relist, should it miss the event.
constexpr Duration kTimeToPin = 1min;
constexpr int kFailuresAtHome = 2;
constexpr Duration kTimeToStartAtHome = 5min;

std::optional<std::string> WhyItCannotStart(const state::Service& service,
                                            const state::Node& node) {
  if (!planning::NodeFilter(service.needs).Accepts(node))
    return "its constraints exclude that node; change them, and deploy it";
  if (!node.MeantActive())
    return fmt::format("that node's availability is {}; `swarmctl undrain {}` starts it there",
                       Name(node.availability), Printable(node.hostname));
  return std::nullopt;
}

}  // namespace

Result<std::vector<std::string>> StoreCorrection(const clients::DockerHost& host,
                                                 const CorrectData& correct, bool yes) {
  const auto connection = clients::Connect(host);
  auto& engine = *connection;
  std::optional<std::vector<std::string>> agreed;
  for (int tries = 1;; ++tries) {
    // Read first, so that a write by the leader after this makes ours fail.
    const auto config =
        clients::ConfigFrom(engine.Call(clients::ReadConfigCall(state::kDataConfig)),
                            state::kDataConfig, state::kDataLabel);
    const auto store = config ? ReadCluster(host) : config.error();
    if (!store) return store.error();
    if (!(*store)->Data().unreadable.empty()) return Error{(*store)->Data().unreadable};
    const auto correction = correct(**store);
    if (!correction) return correction.error();
    if (!yes && !correction->consequences.empty() && agreed != correction->consequences) {
      std::string text;
      for (const auto& line : correction->consequences) text += Printable(line) + "\n";
      if (!Confirm(text, "Go on?")) return Error{"cancelled; nothing was changed"};
      agreed = correction->consequences;
    }
    const auto record =
        EncodeDataMap(planning::WithinBound(correction->map, DecodeDataMap(config)));
    const auto written = engine.Call(clients::WriteConfigCall(*config, state::kDataLabel, record));
    if (written) return correction->consequences;
    const auto kind = written.error().kind;
    if (tries == kTriesToCorrect || (kind != ErrorKind::kConflict && kind != ErrorKind::kExists))
      return written.error();
  }
}

Result<void> AwaitServiceAt(const clients::DockerHost& host, const state::ServiceId& service,
                            const state::NodeId& node) {
  const auto connection = clients::Connect(host);
  auto& engine = *connection;
  const auto began = engine.Now();
  std::optional<state::Version> since;
  std::map<state::TaskId, Time> ready_since;
  for (;; engine.Pause(1s)) {
    const auto store = ReadCluster(host);
    if (!store) return store.error();
    const auto* workload = (*store)->Find(service);
    if (workload == nullptr || (*store)->Find(node) == nullptr)
      return Error{"the service or the node has been removed"};
    const auto& spec = workload->service;
    if (!since) since = planning::NewestTaskVersion(workload->tasks);
    int failures = 0;
    bool proven = false;
    for (const auto& task : workload->tasks) {
      if (task.node != node) continue;
      failures += task.Failed() && task.version > *since ? 1 : 0;
      if (!planning::Serves(task, **store)) continue;
      // A server that cannot open its data is running too, for a moment.
      const auto first_seen = ready_since.try_emplace(task.id, engine.Now()).first->second;
      const auto up =
          std::max<Duration>(engine.Now() - first_seen, engine.WallNow() - task.changed);
      proven = proven || up >= planning::SoakTime(spec);
    }
    const bool idle = spec.mode == state::Mode::kJob ||
                      (spec.mode == state::Mode::kReplicated && spec.replicas == 0);
    if (idle || proven) return {};
    if (failures >= kFailuresAtHome)
      return Error{fmt::format("its tasks there fail; see `docker service logs {}`", spec.name)};
    if (const auto why = WhyItCannotStart(spec, *(*store)->Find(node))) return Error{*why};

    const auto waited = engine.Now() - began;
    const bool sent =
        workload->WantedOn(node) || (spec.Kept() && spec.move->record.edits.pinned == node);
    if (!sent && (waited > kTimeToPin || !ReadStatusConfig(engine)))
      return Error{"no controller has acted on that; one will as soon as it runs"};
    if (waited > kTimeToStartAtHome + planning::LongestStop(spec) + planning::SoakTime(spec))
      return Error{fmt::format("`docker service ps --no-trunc {}` says why", spec.name)};
  }
}

}  // namespace swarmctl::cmd
