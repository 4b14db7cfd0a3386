#include "operations/leader/published.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "clients/own_configs.hpp"
#include "state/history.hpp"
#include "state/labels.hpp"

namespace swarmctl::cmd {
namespace {

// More than a page can hold.
constexpr std::int64_t kNumbersPerPage = 1000;

Result<state::OwnConfig> ReadOwnConfig(stack::BlockingEngine& engine, std::string_view name,
                                       std::string_view label) {
  return clients::ConfigFrom(engine.Call(clients::ReadConfigCall(name)), name, label);
}

struct Health {
  std::optional<bool> healthy;
  std::string detail;
};

// The leader publishes only on a change, so an old status is true as long as its author still runs.
Result<Health> HealthOfAuthor(stack::BlockingEngine& engine, JsonView record) {
  const auto name = record["status"]["leader_hostname"].Text();
  const auto unhealthy = [&](std::string_view why) {
    return Health{false, fmt::format("the controller on {} {}", name, why)};
  };
  if (record["status"]["state"].Text() == "stopped") return unhealthy("has stopped");
  const auto read = [&](const char* kind, JsonView id) -> Result<json::value> {
    auto reply = engine.Call({.path = kind + clients::PercentEncode(id.Text())});
    if (!reply && reply.error().kind == ErrorKind::kNotFound) return json::value();
    return reply;
  };
  const auto node = read("/nodes/", record["node"]);
  if (!node) return node.error();
  if (!JsonView(*node)["ManagerStatus"]["Leader"].Flag())
    return unhealthy("no longer leads, and none has taken over");
  if (record["task"].Text().empty()) {
    return Health{
        std::nullopt,
        fmt::format("the controller on {} is not a Swarm task, so its health is unknown", name)};
  }
  const auto task = read("/tasks/", record["task"]);
  if (!task) return task.error();
  const auto observed = JsonView(*task)["Status"]["State"].Text();
  if (observed.empty()) return unhealthy("is gone");
  if (observed == "starting")
    return Health{std::nullopt, fmt::format("the controller on {} is starting", name)};
  if (observed != "running")
    return unhealthy(fmt::format("is not running: its task is {}", observed));
  return Health{true, fmt::format("the controller on {} is healthy", name)};
}

void AddToAges(json::object& status, double seconds) {
  const auto add = [&](const char* list, const char* field) {
    if (auto* items = status[list].if_array()) {
      for (auto& item : *items) {
        if (item.is_object() && JsonView(item)["exit_reason"].Text().empty())
          item.get_object()[field] = JsonView(item)[field].Number() + seconds;
      }
    }
  };
  add("moves", "age_seconds");
  add("drains", "age_seconds");
  add("passes", "duration_seconds");
}

}  // namespace

Result<state::OwnConfig> ReadStatusConfig(stack::BlockingEngine& engine) {
  auto config = ReadOwnConfig(engine, state::kStatusConfig, state::kStatusLabel);
  if (!config) return config;
  if (!config->unreadable.empty()) return Error{config->unreadable, ErrorKind::kInvalid};
  if (config->Exists()) return config;
  return Error{"no controller has published a status in this Swarm; see swarmctl install",
               ErrorKind::kNotFound};
}

Result<json::object> ReadPublishedStatus(stack::BlockingEngine& engine) {
  const auto config = ReadStatusConfig(engine);
  if (!config) return config.error();
  const JsonView record(config->record);
  const auto health = HealthOfAuthor(engine, record);
  if (!health) return health.error();

  auto status = record["status"].Object();
  const double age = Seconds(std::max(engine.WallNow() - config->updated, Duration()));
  AddToAges(status, age);
  status["published"] = FormatTimestamp(config->updated);
  status["age_seconds"] = age;
  status["controller"] = {{"healthy", health->healthy ? json::value(*health->healthy) : nullptr},
                          {"detail", health->detail},
                          {"service", record["service"].Text()}};
  return status;
}

Result<state::Usage> ReadPublishedUsage(stack::BlockingEngine& engine) {
  const auto configs = clients::ConfigsFrom(
      engine.Call(clients::ListConfigsCall(state::kUsageLabel)), state::kUsageLabel);
  if (!configs) return configs.error();
  const auto figures = std::ranges::find(*configs, state::kUsageConfig, &state::OwnConfig::name);
  if (figures != configs->end() && !figures->unreadable.empty())
    return Error{figures->unreadable, ErrorKind::kInvalid};
  return DecodeUsage(*configs, engine.WallNow());
}

Result<json::object> ReadLeadersRecord(stack::BlockingEngine& engine) {
  auto config = ReadStatusConfig(engine);
  if (config) return std::move(config->record);
  // A proxy before the socket may refuse configs, and a plan is still worth having then.
  const auto kind = config.error().kind;
  if (kind == ErrorKind::kUnreachable || kind == ErrorKind::kTimeout) return config.error();
  return json::object();
}

Environment WithSettings(JsonView published, Environment environment) {
  for (const auto& [name, value] : published.StringMap()) {
    // A phase needs a memory source too, whose address is not published.
    const bool plans = name.starts_with("DRAIN_") || name.starts_with("REBALANCE_") ||
                       name == "SWARMCTL_LOCAL_DATA" || name == "SWARMCTL_SHARED_PATHS";
    if (plans && name != "REBALANCE_PHASE" && Trim(environment[name]).empty())
      environment[name] = value;
  }
  return environment;
}

Result<Environment> WithLeadersSettings(stack::BlockingEngine& engine, Environment environment) {
  const auto record = ReadLeadersRecord(engine);
  if (!record) return record.error();
  return WithSettings(JsonView(*record)["settings"], std::move(environment));
}

Result<std::vector<json::object>> EventReader::Next(stack::BlockingEngine& engine) {
  std::map<std::int64_t, state::HistoryPage> pages;
  if (page_ != 0) {
    const auto config = ReadOwnConfig(engine, state::PageName(page_), state::kEventsLabel);
    if (!config) return config.error();
    auto page = state::DecodePage(*config);
    if (config->Exists() && !page.full && config->created == created_)
      pages[page_] = std::move(page);
  }
  if (pages.empty()) {
    const auto configs = clients::ConfigsFrom(
        engine.Call(clients::ListConfigsCall(state::kEventsLabel)), state::kEventsLabel);
    if (!configs) return configs.error();
    WallTime created;
    for (const auto& config : *configs) {
      const auto number = state::PageNumber(config.name);
      if (!number || !config.unreadable.empty()) continue;
      pages[*number] = state::DecodePage(config);
      if (*number == pages.rbegin()->first) created = config.created;
    }
    const auto newest = pages.empty() ? 0 : pages.rbegin()->first;
    // The history was removed, and another has begun.
    if (newest <= page_ && created != created_) last_ = 0;
    page_ = newest;
    created_ = created;
  }

  std::vector<json::object> events;
  for (const auto& [page_number, page] : pages) {
    auto number = page_number * kNumbersPerPage;
    for (const auto& entry : page.entries) {
      if (++number <= last_) continue;
      events.push_back(ToJson(entry));
      events.back()["number"] = last_ = number;
    }
  }
  return events;
}

}  // namespace swarmctl::cmd
