#include "cmd/commands.hpp"
#include "cmd/operator/views.hpp"
#include "cmd/view_parts.hpp"

namespace swarmctl::cmd {
namespace {

// Says whether silence means that nothing has happened. On stderr, so that it is not taken for an
// event; and beside JSON, only if something is wrong.
Result<void> RemarkOnController(clients::BlockingEngine& engine, bool as_json) {
  const auto report = operations::ReadPublishedStatus(engine);
  if (report && (report->Unhealthy() || !as_json)) {
    Complain(fmt::format("{}{}; it last published {} ago",
                         report->Unhealthy() ? "nothing new is being recorded: " : "",
                         report->from_swarm->controller.detail, AgeText(report->from_swarm->age)));
  }
  return WithoutValue(report);
}

int ShowEvents(const Invocation& call, clients::BlockingEngine& engine,
               const operations::EventFilter& filter, bool follow) {
  const auto started = engine.WallNow();
  const auto style = call.Look();
  operations::EventReader reader;
  bool any_shown = false;
  const auto show_new = [&]() -> Result<void> {
    const auto events = reader.Next(engine);
    if (!events) {
      return Error{fmt::format("cannot read the events from {}: {}", Printable(engine.Name()),
                               events.error().message)};
    }
    for (const auto& event : *events) {
      if (!filter.Admits(event, started)) continue;
      any_shown = true;
      Print(call.as_json ? ToJsonText(ToJson(event)) + "\n" : EventText(style, event));
    }
    return {};
  };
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

}  // namespace

int RunEvents(const Invocation& call, const operations::EventFilter& filter, bool follow) {
  return call.WithEngine([&](auto& engine, Terminal& /*terminal*/) {
    return ShowEvents(call, engine, WithHostname(filter, engine), follow);
  });
}

}  // namespace swarmctl::cmd
