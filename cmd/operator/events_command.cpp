#include <fmt/core.h>

#include "base/text.hpp"
#include "cmd/commands.hpp"
#include "cmd/operator/views.hpp"
#include "operations/leader/published.hpp"

namespace swarmctl::cmd {
namespace {

// Says whether silence means that nothing has happened. On stderr, so that it is not taken for an
// event; and beside JSON, only if something is wrong.
Result<void> RemarkOnController(stack::BlockingEngine& engine, bool as_json) {
  const auto published = ReadPublishedStatus(engine);
  if (!published) return published.error();
  const JsonView status(*published);
  const auto controller = status["controller"];
  const bool down = controller["healthy"] && !controller["healthy"].Flag();
  if (down || !as_json) {
    Complain(fmt::format("{}{}; it last published {} ago",
                         down ? "nothing new is being recorded: " : "", controller["detail"].Text(),
                         AgeText(status)));
  }
  return {};
}

}  // namespace

int RunEvents(const Invocation& call, EventFilter filter, bool follow) {
  const auto host = clients::FindDockerHost(call.environment);
  if (!host) return Fail(host.error(), kExitUsage);
  const auto connection = clients::Connect(*host);
  auto& engine = *connection;
  const auto started = engine.WallNow();
  const auto style = ChooseStyle(call.environment);
  EventReader reader;
  bool any_shown = false;
  const auto show_new = [&]() -> Result<void> {
    const auto events = reader.Next(engine);
    if (!events) {
      return Error{fmt::format("cannot read the events from {}: {}", Printable(host->name),
                               events.error().message)};
    }
    for (const auto& event : *events) {
      if (!filter.Admits(JsonView(event), started)) continue;
      any_shown = true;
      Print(call.as_json ? ToJsonText(event) + "\n" : EventText(style, JsonView(event)));
    }
    return {};
  };
  // Moves name their nodes by hostname.
  if (!filter.node.empty()) {
    const auto node = engine.Call({.path = "/nodes/" + clients::PercentEncode(filter.node)});
    if (node && JsonView(*node)["ID"].Text() == filter.node)
      filter.node = JsonView(*node)["Description"]["Hostname"].Text();
  }
  if (const auto shown = show_new(); !shown) return Fail(shown.error());
  if (!any_shown && !call.as_json) Complain("no event matches");
  const auto remarked = RemarkOnController(engine, call.as_json);
  if (!remarked) Complain(remarked.error().message);
  if (!follow) return remarked ? kExitSuccess : kExitFailure;

  for (bool failing = false;;) {
    engine.Pause(std::chrono::seconds(1));
    const auto shown = show_new();
    if (!shown && !failing) Complain(shown.error().message + "; still trying");
    failing = !shown;
  }
}

}  // namespace swarmctl::cmd
