#include <fmt/core.h>

#include "cmd/commands.hpp"
#include "cmd/view_parts.hpp"
#include "operations/leader/swarm_request.hpp"

namespace swarmctl::cmd {
namespace {

// Leaves the request for the leader, and prints its answer. `text` is for people.
int AskLeader(const Invocation& call, state::Request request,
              const std::function<Result<std::string>(JsonView)>& text) {
  const auto host = clients::FindDockerHost(call.environment);
  if (!host) return Fail(host.error(), kExitUsage);
  const auto connection = clients::Connect(*host);
  auto& engine = *connection;
  const auto answered =
      SwarmRequest(engine, std::move(request)).Await([](const auto&) { return false; });
  json::object answer{
      {"error", answered ? "the controller's answer is empty" : answered.error().message}};
  if (answered && !answered->answers->empty())
    answer = JsonView(answered->answers->front()).Object();
  const auto said =
      answer.contains("error") ? Error{JsonView(answer)["error"].String()} : text(JsonView(answer));
  if (!said) answer["error"] = said.error().message;
  answer.erase("problem");
  if (call.as_json) PrintJson(answer);
  if (!said) return Fail(said.error());
  if (!call.as_json) Print(*said);
  return kExitSuccess;
}

}  // namespace

int RunPause(const Invocation& call, std::optional<Duration> span) {
  return AskLeader(
      call, {.command = state::Request::Command::kPause, .pause_for = span}, [](JsonView answer) {
        return fmt::format(
            "Automatic passes and turns are paused until {}. Moves that have begun will finish.\n",
            answer["until"] ? Printable(answer["until"].Text()) : "swarmctl resume");
      });
}

int RunResume(const Invocation& call) {
  return AskLeader(call, {state::Request::Command::kResume}, [](JsonView) {
    return std::string("Automatic passes and turns are not paused.\n");
  });
}

int RunMove(const Invocation& call, const std::string& service, const std::string& node) {
  return AskLeader(
      call, {.command = state::Request::Command::kMove, .nodes = {node}, .service = service},
      [&](JsonView pass) -> Result<std::string> {
        if (pass["problem"]) return Error{pass["problem"].String()};
        if (pass["moved"].Integer() == 0)
          return Error{"the task did not move: " + pass["exit_reason"].String()};
        return Remarks(ChooseStyle(call.environment), "Warning:", pass["warnings"]) +
               Printable(fmt::format("Moved a task of {} off {}", service, node)) + "\n";
      });
}

}  // namespace swarmctl::cmd
