#include <fmt/core.h>

#include "base/text.hpp"
#include "cmd/commands.hpp"
#include "cmd/operator/published.hpp"
#include "cmd/operator/views.hpp"

namespace swarmctl::cmd {
namespace {

// On stderr, so that it is not taken for an event.
void RemarkOnSilence(stack::BlockingEngine& engine) {
  const auto status = ReadPublishedStatus(engine);
  if (!status) return Complain(status.error().message);
  const auto controller = JsonView(*status)["controller"];
  if (controller["healthy"] && !controller["healthy"].Flag())
    Complain(fmt::format("nothing new is being recorded: {}", controller["detail"].Text()));
}

}  // namespace

int RunEvents(const Invocation& call, EventFilter filter, bool follow) {
  const auto host = clients::FindDockerHost(call.environment);
  if (!host) return Fail(host.error(), kExitUsage);
  stack::BlockingEngine engine(*host);
  const auto started = engine.WallNow();
  const auto style = ChooseStyle(call.environment);
  EventReader reader;
  const auto show_new = [&]() -> Result<void> {
    const auto events = reader.Next(engine);
    if (!events) {
      return Error{fmt::format("cannot read the events from {}: {}", Printable(host->name),
                               events.error().message)};
    }
    for (const auto& event : *events) {
      if (!filter.Admits(JsonView(event), started)) continue;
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
  RemarkOnSilence(engine);
  if (!follow) return kExitSuccess;

  for (bool failing = false;;) {
    engine.Pause(std::chrono::seconds(1));
    const auto shown = show_new();
    if (!shown && !failing) Complain(shown.error().message + "; still trying");
    failing = !shown;
  }
}

}  // namespace swarmctl::cmd
