#include "stack/live/registries.hpp"

#include <memory>

#include "base/text.hpp"
#include "clients/registry_auth.hpp"
#include "compose/image.hpp"

namespace swarmctl::stack {
namespace {

template <class T, class Ask>
std::function<Result<T>(const std::string&)> Remembered(Ask ask) {
  auto answers = std::make_shared<std::map<std::string, Result<T>>>();
  return [ask = std::move(ask), answers](const std::string& key) {
    if (!answers->contains(key)) answers->emplace(key, ask(key));
    return answers->at(key);
  };
}

Result<ImagePin> ReadPin(const std::string& image, JsonView reply) {
  ImagePin pin{reply["Descriptor"]["digest"].String()};
  if (!compose::ParseImage(image.substr(0, image.find('@')) + "@" + pin.digest)) {
    return Error{"the registry gave no digest"};
  }
  for (const auto platform : reply["Platforms"].Items()) {
    // Nodes call themselves armv7l and the like, so "arm" would match none of them.
    const auto architecture = platform["architecture"].Text();
    pin.platforms.push_back(
        json::object{{"Architecture", EqualsIgnoringCase(architecture, "arm") ? "" : architecture},
                     {"OS", platform["os"].Text()}});
  }
  return pin;
}

}  // namespace

clients::Pairs RegistryAuthHeader(const std::string& auth) {
  if (auth.empty()) return {};
  return {{"X-Registry-Auth", auth}};
}

Registries AskThrough(BlockingEngine& engine, std::optional<clients::DockerCliConfig> config) {
  const auto login = Remembered<std::string>(
      [config = std::move(config)](const std::string& registry) -> Result<std::string> {
        return config ? clients::RegistryAuth(*config, registry) : std::string();
      });
  const auto auth = [login](const std::string& image) -> Result<std::string> {
    const auto parsed = compose::ParseImage(image);
    return parsed ? login(parsed->registry) : std::string();
  };
  const auto pin = [&engine, auth](const std::string& image) -> Result<ImagePin> {
    const auto header = auth(image);
    if (!header) return header.error();
    const auto reply =
        engine.Call({.path = "/distribution/" + clients::PercentEncode(image) + "/json",
                     .headers = RegistryAuthHeader(*header)});
    if (!reply) return reply.error();
    return ReadPin(image, JsonView(*reply));
  };
  return {Remembered<ImagePin>(pin), auth};
}

}  // namespace swarmctl::stack
