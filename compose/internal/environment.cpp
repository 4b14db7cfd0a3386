// A service's variables, from its env files and its `environment`.

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/conversion.hpp"
#include "compose/internal/env_file.hpp"
#include "compose/internal/local_files.hpp"
#include "compose/internal/paths.hpp"

namespace swarmctl::compose {
namespace {

const Source* OpenEnvFile(const Node& use, Conversion& conversion) {
  const auto& path = use["path"];
  const auto& manifest = conversion.manifest;
  const bool optional = use["required"] && !use["required"].Value().Flag();
  auto& known = conversion.env_files[AbsolutePath(DirectoryOf(path, manifest), path.text)];
  // An empty one may be absent, which the next service to name it may not allow.
  if (!known.text.empty()) {
    return conversion.report.Afford(path.place, {1, known.text.size()}) ? &known : nullptr;
  }
  auto source = ReadNamedFile(path, kLargestFile, manifest, conversion.report, optional);
  if (!source || source->text.empty()) return nullptr;
  known = std::move(*source);
  return &known;
}

Variables LoadEnvFile(const Node& use, const Node& service, const Variables& earlier_files,
                      Conversion& conversion) {
  const auto* file = OpenEnvFile(use, conversion);
  if (file == nullptr) return {};
  const auto& outer = VariablesOf(use, conversion.manifest);
  const bool raw = use["format"].text == "raw";
  // A bare path in a stack file keeps the meaning that docker stack deploy gives it.
  if (raw || (use.bare_path && use.origin == nullptr)) {
    return ParseServiceEnvFile(*file, outer, raw, conversion.report);
  }
  if (!conversion.report.Afford(use.place, Measure(outer))) return {};
  auto known = outer;
  for (const auto& entry : service["environment"].children) {
    if (entry) known.emplace(entry.key, entry.text);
  }
  if (!conversion.report.Afford(use.place, {known.size() - outer.size() + earlier_files.size()})) {
    return {};
  }
  return ParseComposeEnvFile(*file, known, earlier_files, conversion.report);
}

}  // namespace

json::array ConvertEnvironment(const Node& service, Conversion& conversion) {
  Variables from_files;
  for (const auto& use : service["env_file"].children) {
    auto loaded = LoadEnvFile(use, service, from_files, conversion);
    if (!conversion.report.Afford(use.place, Measure(loaded))) break;
    for (auto& [name, value] : loaded) from_files[name] = std::move(value);
  }
  std::map<std::string_view, std::string> entries;
  for (const auto& [name, value] : from_files) entries[name] = fmt::format("{}={}", name, value);
  for (const auto& entry : service["environment"].children) {
    const auto& known = VariablesOf(entry, conversion.manifest);
    const auto outer = known.find(entry.key);
    const bool on_host = outer != known.end();
    if (entry && entry.text.empty() && on_host && !outer->second.empty()) {
      conversion.report.Warn(entry.place,
                             "this stays empty; docker stack deploy would fill it from the host");
    }
    if (on_host && !conversion.report.Afford(entry.place, {0, outer->second.size()})) break;
    auto& text = entries[entry.key] = entry.key;
    if (entry || on_host) text += "=" + (entry ? entry.text : outer->second);
  }
  std::vector<std::string_view> sorted;
  for (const auto& [name, text] : entries) {
    if (ValidUtf8(text) != text) {
      conversion.report.Fail(service.place,
                             fmt::format("the variable {} is not UTF-8 text", Quote(name)));
    }
    sorted.push_back(text);
  }
  std::ranges::sort(sorted);
  json::array list(sorted.begin(), sorted.end());
  return list;
}

}  // namespace swarmctl::compose
