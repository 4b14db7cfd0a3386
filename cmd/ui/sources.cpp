#include "cmd/ui/sources.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <deque>
#include <thread>

#include "cmd/ui/page_json.hpp"
#include "informers/cluster_list.hpp"
#include "operations/inspect/findings.hpp"
#include "operations/inspect/plan.hpp"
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

// Gives null if no controller has published.
BlockingRead StatusRead(const clients::DockerHost& docker) {
  return [engine = clients::Connect(docker)]() -> Result<json::value> {
    const auto status = ReadPublishedStatus(*engine);
    if (status) return json::value(StatusForPage(JsonView(*status)));
    if (status.error().kind == ErrorKind::kNotFound) return json::value();
    return status.error();
  };
}

BlockingRead EventsRead(const clients::DockerHost& docker) {
  struct Follower {
    explicit Follower(const clients::DockerHost& host) : engine(clients::Connect(host)) {}

    std::shared_ptr<stack::BlockingEngine> engine;
    EventReader reader;
    std::deque<json::object> latest;
  };
  return [follower = std::make_shared<Follower>(docker)]() -> Result<json::value> {
    const auto events = follower->reader.Next(*follower->engine);
    if (!events) return events.error();
    auto& latest = follower->latest;
    for (const auto& event : *events) latest.push_back(EventForPage(JsonView(event)));
    while (latest.size() > kMostEventsOnPage) latest.pop_front();
    return json::value(json::array(latest.begin(), latest.end()));
  };
}

Source ClusterSource(clients::AsioLoop& loop, const clients::DockerHost& docker) {
  const auto transport = std::make_shared<clients::CurlTransport>(loop, docker.connection);
  const auto engine = std::make_shared<clients::Engine>(loop, *transport, docker.base_url);
  const auto images = std::make_shared<informers::ImageCache>(loop, *engine);
  return [&loop, transport, engine, images](Callback<json::value> then) {
    const auto show = [then = std::move(then)](const auto& store) {
      if (!store) return then(store.error());
      then(json::value(ClusterForPage(**store)));
    };
    informers::ListClusterAndData(loop, *engine, {}, show, std::nullopt, images);
  };
}

BlockingRead PlanRead(const Environment& environment, const clients::DockerHost& docker) {
  return [environment, docker]() -> Result<json::value> {
    const auto plan = ReadPlan(docker, environment);
    if (!plan) return plan.error();
    return json::value(PlanForPage(JsonView(*plan)));
  };
}

BlockingRead FindingsRead(const Environment& environment, const clients::DockerHost& docker) {
  return [environment, docker]() -> Result<json::value> {
    const auto report = ReadFindings(environment, docker);
    if (!report) return report.error();
    return json::value(FindingsForPage(JsonView(*report)));
  };
}

}  // namespace

Sources EngineSources(clients::AsioLoop& loop, const Environment& environment,
                      const clients::DockerHost& docker) {
  return {.status = OnOwnThread(loop, StatusRead(docker)),
          .events = OnOwnThread(loop, EventsRead(docker)),
          .cluster = ClusterSource(loop, docker),
          .plan = OnOwnThread(loop, PlanRead(environment, docker)),
          .findings = OnOwnThread(loop, FindingsRead(environment, docker))};
}

}  // namespace swarmctl::cmd::ui
