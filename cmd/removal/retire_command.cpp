#include <fmt/format.h>

#include "base/text.hpp"
#include "cmd/commands.hpp"
#include "cmd/operator/views.hpp"
#include "operations/inspect/plan.hpp"
#include "operations/leader/swarm_request.hpp"
#include "planning/drain/drain_plan.hpp"
#include "planning/drain/request.hpp"
#include "planning/removal/removal.hpp"

namespace swarmctl::cmd {
namespace {

// What a person should know before saying yes.
std::string Consequences(const state::Store& store, const std::set<state::NodeId>& nodes) {
  std::string text;
  for (const auto& id : nodes) {
    for (const auto& data : planning::DataOn(store, *store.Find(id)))
      text += Printable(fmt::format("{} loses data: {}.",
                                    data.service.empty() ? "A service" : data.service, data.what)) +
              "\n";
  }
  for (const auto& risk :
       planning::PlanDrain(store.Snap(), nodes, {.local_data = state::LocalData::kMove})
           .plan.skipped)
    text += Printable(fmt::format("{} may be interrupted ({}).", risk.service, Name(risk.reason))) +
            "\n";
  return text;
}

// The leader checks again. This gives every reason at once, and before the question.
Result<std::vector<std::string>> CheckRetirement(const clients::DockerHost& host,
                                                 const RetireRequest& request) {
  const auto store = ReadCluster(host);
  if (!store) return store.error();
  std::set<state::NodeId> nodes;
  for (const auto& name : request.nodes) {
    const auto found = ResolveTarget(**store, planning::Named{name});
    if (const auto* refusal = std::get_if<planning::Refused>(&found))
      return Error{refusal->message};
    nodes.insert(std::get<state::NodeId>(found));
  }
  if (nodes.size() > state::Request::kMostNodes)
    return Error{fmt::format("one command retires {} nodes at most", state::Request::kMostNodes)};
  if (const auto reasons = planning::WhyNotRetire(**store, nodes, request.force); !reasons.empty())
    return Error{fmt::format("nothing was retired: {}", fmt::join(reasons, ". "))};
  if (!request.yes && !Confirm(Consequences(**store, nodes), "Retire for good?"))
    return Error{"cancelled; nothing was retired"};
  std::vector<std::string> ids;
  ids.reserve(nodes.size());
  for (const auto& id : nodes) ids.push_back(id.text);
  return ids;
}

}  // namespace

int RunRetire(const Invocation& call, const RetireRequest& request) {
  const auto host = clients::FindDockerHost(call.environment);
  if (!host) return Fail(host.error(), kExitUsage);
  const auto ids = CheckRetirement(*host, request);
  const auto connection = clients::Connect(*host);
  auto& engine = *connection;
  const auto answered = !ids ? ids.error()
                             : SwarmRequest(engine, {.command = state::Request::Command::kRetire,
                                                     .nodes = *ids,
                                                     .timeout = request.timeout,
                                                     .force = request.force})
                                   .Await([](const auto&) { return false; });
  if (!answered) {
    if (call.as_json)
      PrintJson(
          {{"retired", false}, {"error", answered.error().message}, {"nodes", json::array()}});
    return Fail(answered.error());
  }

  bool retired = true;
  for (const auto& answer : *answered->answers) {
    const JsonView report(answer);
    const bool clean = report["status"].Text() == "drained" && report["kept"].Array().empty();
    retired = retired && clean;
    if (report["error"]) Complain(report["error"].Text());
    if (report["error"] || call.as_json) continue;
    Print(DrainText(ChooseStyle(call.environment), report));
    if (clean) {
      Print("  Its entry is removed once it has left the Swarm or is down.\n");
    } else if (report["put_back"].Flag()) {
      Print("  Do not remove the machine: it is not retired.\n");
    } else {
      Print("  Do not remove the machine yet. swarmctl undrain takes the retirement back.\n");
    }
  }
  if (call.as_json) PrintJson({{"retired", retired}, {"nodes", *answered->answers}});
  return retired ? kExitSuccess : kExitFailure;
}

}  // namespace swarmctl::cmd
