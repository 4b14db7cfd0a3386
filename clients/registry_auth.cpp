#include "clients/registry_auth.hpp"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <algorithm>

#include "base/text.hpp"
#include "clients/base64.hpp"
#include "clients/subprocess.hpp"

namespace swarmctl::clients {
namespace {

constexpr std::string_view kHubLoginKey = "https://index.docker.io/v1/";

// Old logins are stored under a URL.
std::string_view LoginHost(std::string_view key) {
  if (const auto scheme = key.find("://"); scheme != std::string_view::npos) {
    key.remove_prefix(scheme + 3);
  }
  return key.substr(0, key.find('/'));
}

// "USER:PASSWORD" from base64; empty if it is not base64.
std::string DecodeLogin(std::string_view encoded) {
  std::string text(encoded.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                                   reinterpret_cast<const unsigned char*>(encoded.data()),
                                   static_cast<int>(encoded.size()));
  // The padding decodes to zeros, so the text ends at the first.
  return size < 0 ? "" : text.substr(0, text.find('\0'));
}

Result<json::object> AskHelper(std::string_view helper, std::string_view server) {
  const auto program = fmt::format("docker-credential-{}", helper);
  const auto finished = RunProgram({program, "get"}, server);
  if (!finished) return finished.error();
  if (!finished->succeeded) {
    if (finished->output.find("credentials not found") != std::string::npos) return json::object();
    return Error{fmt::format("{} failed for {}: {}", Quote(program), Quote(server),
                             Quote(Trim(finished->output)))};
  }
  const auto reply = ParseJson(finished->output);
  if (!reply) return Error{fmt::format("{} did not answer in JSON", Quote(program))};
  const auto user = JsonView(*reply)["Username"].Text();
  const auto secret = JsonView(*reply)["Secret"].Text();
  json::object login;
  if (user == "<token>") {
    login["identitytoken"] = secret;
  } else if (!secret.empty()) {
    login = {{"username", user}, {"password", secret}};
  }
  return login;
}

Result<json::object> StoredLogin(JsonView logins, std::string_view server) {
  auto entry = logins[server];
  for (const auto& other : logins.Object()) {
    if (!entry && LoginHost(other.key()) == LoginHost(server)) entry = JsonView(other.value());
  }
  json::object login;
  for (const auto* key : {"username", "password", "identitytoken", "registrytoken"}) {
    if (!entry[key].Text().empty()) login[key] = entry[key].Text();
  }
  if (entry["auth"].Text().empty()) return login;
  const auto pair = DecodeLogin(entry["auth"].Text());
  const auto colon = pair.find(':');
  if (colon == std::string::npos) {
    return Error{fmt::format("the stored login for {} is corrupt; log in again", Quote(server))};
  }
  login["username"] = pair.substr(0, colon);
  login["password"] = pair.substr(colon + 1);
  return login;
}

}  // namespace

Result<std::string> RegistryAuth(const DockerCliConfig& config, std::string_view registry) {
  const auto server = registry == "docker.io" ? kHubLoginKey : registry;
  const JsonView settings(config.settings);
  const auto own_helper = settings["credHelpers"][server];
  const auto helper = (own_helper ? own_helper : settings["credsStore"]).Text();
  // Unlike in config.json, only the exact key counts in DOCKER_AUTH_CONFIG.
  const bool given = config.logins.contains(server);
  auto login = given || helper.empty()
                   ? StoredLogin(given ? JsonView(config.logins) : settings["auths"], server)
                   : AskHelper(helper, server);
  if (!login) return login.error();
  if (login->empty()) return std::string();
  (*login)["serveraddress"] = server;
  // The Engine wants base64's URL alphabet.
  auto header = EncodeBase64(ToJsonText(*login));
  std::ranges::replace(header, '+', '-');
  std::ranges::replace(header, '/', '_');
  return header;
}

}  // namespace swarmctl::clients
