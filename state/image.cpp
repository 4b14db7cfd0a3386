#include "state/image.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::state {
namespace {

// Docker cleans both paths before it compares a mount's target with a declared volume.
std::string CleanContainerPath(std::string_view path) {
  std::string clean;
  for (const auto part : Split(path, '/')) {
    if (part == "..") {
      clean.erase(std::min(clean.rfind('/'), clean.size()));
    } else if (!part.empty() && part != ".") {
      clean.append("/").append(part);
    }
  }
  return clean.empty() ? "/" : clean;
}

}  // namespace

ImageFacts DecodeImageFacts(JsonView image) {
  const auto test = image["Config"]["Healthcheck"]["Test"].Strings();
  ImageFacts facts{.health_check = !test.empty() && test.front() != "NONE"};
  for (const auto& volume : image["Config"]["Volumes"].Object())
    facts.volumes.push_back(CleanContainerPath(volume.key()));
  std::ranges::sort(facts.volumes);
  facts.volumes.erase(std::unique(facts.volumes.begin(), facts.volumes.end()), facts.volumes.end());
  return facts;
}

std::vector<std::string> ImageUse::AnonymousVolumes() const {
  if (!declared) return {};
  auto paths = declared->volumes;
  std::erase_if(paths, [&](auto& path) { return std::ranges::count(mount_targets, path) > 0; });
  return paths;
}

ImageUse DecodeImageUse(JsonView container) {
  ImageUse use{.name = container["Image"].String(),
               .inherits_health_check = container["Healthcheck"]["Test"].Array().empty()};
  for (const auto& mount : container["Mounts"].Array())
    use.mount_targets.push_back(CleanContainerPath(JsonView(mount)["Target"].Text()));
  return use;
}

}  // namespace swarmctl::state
