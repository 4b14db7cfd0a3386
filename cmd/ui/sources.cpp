#include "cmd/ui/sources.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <deque>
#include <thread>

#include "cmd/ui/page_json.hpp"
#include "operations/inspect/events.hpp"
#include "operations/inspect/findings.hpp"
#include "operations/inspect/plan.hpp"
#include "operations/inspect/task_map.hpp"
#include "operations/leader/published.hpp"

namespace swarmctl::cmd::ui {
namespace {

constexpr std::size_t kMostEventsOnPage = 200;

using BlockingRead = std::function<Result<json::value>()>;

// Not on the loop's pool, where two hung reads would hold up all the others.
Source OnOwnThread(clients::AsioLoop& loop, BlockingRead read) {
  return [&loop, read = std::move(read)](Callback<json::value> then) {
    std::thread([&loop, read, then = std::move(then)] {
      Result<json::value> result;
      try {
        result = read();
      } catch (const std::exception& error) {
        result = Error{error.what()};
      }
      boost::asio::post(loop.Context(), [then, result = std::move(result)] { then(result); });
    }).detach();
  };
}

// Each source has a connection of its own, since each runs on its own thread.
BlockingRead StatusRead(const clients::DockerHost& docker) {
  return [engine = clients::Connect(docker)]() -> Result<json::value> {
    const auto report = operations::ReadPublishedStatus(*engine);
    if (report) return json::value(StatusForPage(JsonView(ToJson(*report))));
    // No controller has published.
    if (report.error().kind == ErrorKind::kNotFound) return json::value();
    return report.error();
  };
}

BlockingRead EventsRead(const clients::DockerHost& docker) {
  struct Follower {
    operations::EventReader reader;
    std::deque<json::object> latest;
  };
  return [engine = clients::Connect(docker),
          follower = std::make_shared<Follower>()]() -> Result<json::value> {
    const auto events = follower->reader.Next(*engine);
    if (!events) return events.error();
    auto& latest = follower->latest;
    for (const auto& event : *events) latest.push_back(EventForPage(JsonView(ToJson(event))));
    while (latest.size() > kMostEventsOnPage) latest.pop_front();
    return json::value(json::array(latest.begin(), latest.end()));
  };
}

BlockingRead ClusterRead(const clients::DockerHost& docker) {
  return [read = operations::TaskMapReader(clients::Connect(docker))]() -> Result<json::value> {
    const auto map = read();
    if (!map) return map.error();
    return json::value(Encode(*map));
  };
}

BlockingRead PlanRead(const Environment& environment, const clients::DockerHost& docker) {
  return [environment, docker]() -> Result<json::value> {
    const auto plan = operations::ReadPlan(*clients::Connect(docker), environment);
    if (!plan) return plan.error();
    return json::value(PlanForPage(JsonView(ToJson(*plan))));
  };
}

BlockingRead FindingsRead(const Environment& environment, const clients::DockerHost& docker) {
  return [environment, docker]() -> Result<json::value> {
    const auto report = operations::ReadFindings(*clients::Connect(docker), environment);
    if (!report) return report.error();
    return json::value(FindingsForPage(JsonView(Encode(*report))));
  };
}

}  // namespace

Sources EngineSources(clients::AsioLoop& loop, const Environment& environment,
                      const clients::DockerHost& docker) {
  return {.status = OnOwnThread(loop, StatusRead(docker)),
          .events = OnOwnThread(loop, EventsRead(docker)),
          .cluster = OnOwnThread(loop, ClusterRead(docker)),
          .plan = OnOwnThread(loop, PlanRead(environment, docker)),
          .findings = OnOwnThread(loop, FindingsRead(environment, docker))};
}

}  // namespace swarmctl::cmd::ui
