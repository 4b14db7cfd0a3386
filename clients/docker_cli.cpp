#include "clients/docker_cli.hpp"
#include "clients/digest.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <array>
#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "clients/base64.hpp"
#include "clients/ssh_host.hpp"

namespace swarmctl::clients {
namespace {

constexpr std::size_t kLargestCliFile = 4UL << 20U;

std::string Setting(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : found->second;
}

std::filesystem::path CliFolder(const Environment& environment) {
  const auto given = Setting(environment, "DOCKER_CONFIG");
  return given.empty() ? Setting(environment, "HOME") + "/.docker" : given;
}

Result<json::object> ReadCliFile(const std::filesystem::path& path) {
  const auto text = ReadFile(path, kLargestCliFile);
  if (!text) return text.error();
  const auto value = ParseJson(Trim(*text).empty() ? "{}" : *text);
  if (!value) return Error{fmt::format("{} is {}", Quote(path.string()), value.error().message)};
  return JsonView(*value).Object();
}

// Docker's CLI takes only {"auths": {REGISTRY: {"auth": BASE64}}} here, and all of it or none.
Result<json::object> ParseAuthVariable(std::string_view text) {
  // The parser's own error might quote a login.
  const auto value = ParseJson(Trim(text).empty() ? "{}" : text);
  if (!value || !value->is_object()) return Error{"it is not one JSON object"};
  const JsonView view(*value);
  for (const auto& field : view.Object()) {
    if (field.key() == "auths" && (field.value().is_object() || field.value().is_null())) continue;
    return Error{R"(it may hold nothing but the object "auths")"};
  }
  for (const auto& entry : view["auths"].Object()) {
    const JsonView login(entry.value());
    const auto pair = DecodeBase64(login["auth"].Text());
    const auto colon = pair ? pair->find(':') : 0;
    if (login.Object().size() == 1 && colon != 0 && colon != std::string::npos) continue;
    return Error{fmt::format(R"(the entry for {} must hold only "auth": USER:PASSWORD in base64)",
                             Quote(entry.key()))};
  }
  return view["auths"].Object();
}

Result<DockerHost> ParseAnyHost(std::string host, bool tls, const std::string& certificates) {
  if (host.starts_with("ssh://")) return ParseSshHost(host);
  if (host.find("://") == std::string::npos) host.insert(0, "tcp://");
  return ParseDockerHost(host, tls, certificates);
}

// A context's files are in folders named by the SHA-256 of its name.
Result<DockerHost> ContextHost(const std::filesystem::path& folder, const std::string& name) {
  const auto id = Sha256(name);
  const auto meta = ReadCliFile(folder / "contexts/meta" / id / "meta.json");
  if (!meta && meta.error().kind == ErrorKind::kNotFound) {
    return Error{fmt::format("there is no Docker context {}", Quote(name))};
  }
  if (!meta) return meta.error();
  const auto endpoint = JsonView(*meta)["Endpoints"]["docker"];
  const auto host = endpoint["Host"].String();
  if (host.empty()) return Error{fmt::format("the Docker context {} has no host", Quote(name))};
  if (endpoint["SkipTLSVerify"].Flag() && host.starts_with("tcp://")) {
    return Error{fmt::format("the Docker context {} skips TLS verification; give it a CA instead",
                             Quote(name))};
  }
  const auto certificates = folder / "contexts/tls" / id / "docker";
  std::error_code ignored;
  return ParseAnyHost(host, exists(certificates, ignored), certificates);
}

}  // namespace

Environment ProcessEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

Result<DockerCliConfig> ReadDockerCliConfig(const Environment& environment) {
  DockerCliConfig config;
  if (auto logins = ParseAuthVariable(Setting(environment, "DOCKER_AUTH_CONFIG"))) {
    config.logins = std::move(*logins);
  } else {
    config.warning = "DOCKER_AUTH_CONFIG is ignored, as by Docker's CLI: " + logins.error().message;
  }
  auto settings = ReadCliFile(CliFolder(environment) / "config.json");
  if (settings) config.settings = std::move(*settings);
  if (settings || settings.error().kind == ErrorKind::kNotFound) return config;
  return settings.error();
}

Result<DockerHost> FindDockerHost(const Environment& environment) {
  auto host = Setting(environment, "DOCKER_HOST");
  if (host.empty()) {
    auto context = Setting(environment, "DOCKER_CONTEXT");
    if (context.empty()) {
      const auto config = ReadDockerCliConfig(environment);
      if (!config) return config.error();
      context = JsonView(config->settings)["currentContext"].Text();
    }
    if (!context.empty() && context != "default")
      return ContextHost(CliFolder(environment), context);
    host = kDefaultDockerHost;
  }
  const auto certificates = Setting(environment, "DOCKER_CERT_PATH");
  const bool tls = !Setting(environment, "DOCKER_TLS_VERIFY").empty() ||
                   !Setting(environment, "DOCKER_TLS").empty();
  return ParseAnyHost(host, tls,
                      certificates.empty() ? CliFolder(environment).string() : certificates);
}

}  // namespace swarmctl::clients
