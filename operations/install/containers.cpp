#include "operations/install/containers.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "clients/streams.hpp"
#include "operations/install/installed.hpp"

namespace swarmctl::operations::install {
namespace {

constexpr std::string_view kHelperName = "swarmctl-socket-group";
constexpr Duration kProgramTimeout = std::chrono::seconds(60);

std::string HelperPath(std::string_view action = {}) {
  return fmt::format("/containers/{}{}", kHelperName, action);
}

json::object HelperSpec(const std::string& image) {
  json::object spec{{"Image", image}, {"Cmd", json::array{"install", kSocketGroupFlag}}};
  ObjectAt(spec, "Healthcheck")["Test"].emplace_array().emplace_back("NONE");
  auto& host = ObjectAt(spec, "HostConfig");
  host["NetworkMode"] = "none";
  host["ReadonlyRootfs"] = true;
  host["CapDrop"].emplace_array().emplace_back("ALL");
  // The Engine's own default may be a driver that cannot be read back.
  ObjectAt(host, "LogConfig")["Type"] = "json-file";
  host["Mounts"].emplace_array().push_back(
      json::object{{"Type", "bind"}, {"Source", kManagersSocket}, {"Target", kManagersSocket}});
  return spec;
}

// The one word that swarmctl has printed. It prints nothing there when it fails.
Result<std::string> Answer(const Result<std::string>& frames) {
  if (!frames) return frames.error();
  const auto [out, errors, both] = clients::SplitStreams(*frames);
  const auto word = Trim(out);
  if (!word.empty() && word.find_first_of(" \n") == word.npos) return std::string(word);
  return Error{fmt::format("the image's swarmctl gave no answer: {}", Quote(Trim(errors)))};
}

Result<std::string> RunHelper(clients::BlockingEngine& engine) {
  for (const auto* action : {"/start", "/wait"}) {
    if (auto done = engine.Call({"POST", HelperPath(action)}); !done) return done.error();
  }
  return Answer(engine.CallRaw({.path = HelperPath("/logs"),
                                .query = {{"stdout", "1"}, {"stderr", "1"}},
                                .timeout = kProgramTimeout}));
}

}  // namespace

Result<std::string> FindSocketGroup(clients::BlockingEngine& engine, const std::string& image) {
  if (auto removed = RemoveHelperContainer(engine); !removed) return removed.error();
  const auto created = engine.Call({.method = "POST",
                                    .path = "/containers/create",
                                    .query = {{"name", std::string(kHelperName)}},
                                    .body = HelperSpec(image)});
  if (!created) return created.error();
  auto group = RunHelper(engine);
  if (auto removed = RemoveHelperContainer(engine); !removed) return removed.error();
  if (group && !ParseInteger(*group)) return Error{Quote(*group) + " is not a group's ID"};
  return group;
}

Result<void> RemoveHelperContainer(clients::BlockingEngine& engine) {
  const auto reply = engine.Call({"DELETE", HelperPath(), {{"force", "1"}}});
  if (reply || reply.error().kind == ErrorKind::kNotFound) return {};
  return reply.error();
}

Result<std::string> ReadDrainToken(clients::BlockingEngine& engine) {
  const auto label = fmt::format("com.docker.swarm.service.name={}", kService);
  const auto running =
      engine.Call({.path = "/containers/json", .query = {clients::Filter("label", {label})}});
  if (!running) return running.error();
  const auto containers = JsonView(*running).Items();
  if (containers.empty()) return Error{"no controller runs on this manager"};
  const auto exec = engine.Call(
      {.method = "POST",
       .path =
           fmt::format("/containers/{}/exec", clients::PercentEncode(containers[0]["Id"].Text())),
       .body = json::object{{"Cmd", json::array{"swarmctl", "drain-token", kLocalTokenFlag}},
                            {"AttachStdout", true},
                            {"AttachStderr", true}}});
  if (!exec) return exec.error();
  return Answer(engine.CallRaw(
      {.method = "POST",
       .path = fmt::format("/exec/{}/start", clients::PercentEncode(JsonView(*exec)["Id"].Text())),
       .body = json::object(),
       .timeout = kProgramTimeout}));
}

}  // namespace swarmctl::operations::install
