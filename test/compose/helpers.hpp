#pragma once

#include <gmock/gmock.h>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "compose/convert.hpp"

namespace swarmctl::compose {

// The stack "demo" in /app, from files named 1.yml, 2.yml and so on. Only `disk` can be read.
inline Manifest ManifestOf(const std::vector<std::string>& texts, Variables variables = {},
                           const Variables& disk = {}) {
  Manifest manifest{.name = "demo", .directory = "/app", .variables = std::move(variables)};
  for (const auto& text : texts) {
    manifest.files.push_back({std::to_string(manifest.files.size() + 1) + ".yml", text});
  }
  manifest.read_file = [disk](const std::string& path, std::size_t) -> Result<std::string> {
    if (!disk.contains(path)) return Error{"cannot read " + path, ErrorKind::kNotFound};
    return disk.at(path);
  };
  return manifest;
}

// A file with the one service "web", which has an image and these keys.
inline std::string Web(const std::string& keys, const std::string& rest = "") {
  return "services: {web: {image: app, " + keys + "}}\n" + rest;
}

inline std::string ErrorOf(const Manifest& manifest) {
  const auto stack = ConvertUnresolved(manifest);
  return stack ? "(accepted)" : stack.error().message;
}

// The JSON at a dotted path in the first service; a leading dot stands for its ContainerSpec.
inline std::string At(const StackContents& stack, std::string path) {
  if (path.starts_with('.')) path.insert(0, "TaskTemplate.ContainerSpec");
  JsonView view(stack.services.at(0).spec);
  for (const auto key : Split(path, '.')) view = view[key];
  return ToJsonText(view.Copy());
}

}  // namespace swarmctl::compose
