#include "stack/files/input.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <filesystem>
#include <iostream>

#include "base/text.hpp"

namespace swarmctl::stack {
namespace {

namespace fs = std::filesystem;

// Not by opening /dev/stdin, which fails for a socket and for another user's pipe.
std::string ReadStandardInput() {
  std::string text;
  std::string block(1UL << 16U, '\0');
  while (std::cin && text.size() <= compose::kLargestFile) {
    std::cin.read(block.data(), static_cast<std::streamsize>(block.size()));
    text.append(block, 0, std::cin.gcount());
  }
  return text;
}

Result<compose::Source> ReadSource(const std::string& path) {
  auto text = ReadFile(path, compose::kLargestFile);
  if (!text) return text.error();
  return compose::Source{path, std::move(*text)};
}

// As a shell and Docker's CLI see it: through any links that led here.
fs::path WorkingDirectory(const compose::Variables& environment) {
  std::error_code ignored;
  const auto shown = environment.find("PWD");
  if (shown != environment.end() && shown->second.starts_with('/') &&
      fs::equivalent(shown->second, ".", ignored)) {
    return shown->second;
  }
  return fs::current_path(ignored);
}

Result<compose::Variables> LoadVariables(const std::vector<std::string>& paths,
                                         const compose::Variables& environment) {
  auto variables = environment;
  for (const auto& path : paths) {
    const auto source = ReadSource(path);
    if (!source) return source.error();
    const auto read = compose::ParseVariables(*source, environment, variables);
    if (!read) return read.error();
    for (const auto& [name, value] : *read) {
      if (!environment.contains(name)) variables[name] = value;
    }
  }
  return variables;
}

Result<compose::UnresolvedStack> ConvertWithProfiles(compose::Manifest manifest,
                                                     const std::vector<std::string>& profiles) {
  manifest.profiles.insert(profiles.begin(), profiles.end());
  if (const auto listed = manifest.variables.find("COMPOSE_PROFILES");
      profiles.empty() && listed != manifest.variables.end()) {
    for (const auto name : Split(listed->second, ',')) manifest.profiles.emplace(Trim(name));
    manifest.profiles.erase("");
  }
  return compose::ConvertUnresolved(manifest);
}

bool SameOutcome(const Result<compose::UnresolvedStack>& one,
                 const Result<compose::UnresolvedStack>& other) {
  if (!one || !other) return !one && !other && one.error().message == other.error().message;
  const auto same = [](const auto& these, const auto& those) {
    return std::ranges::equal(these, those, [](const auto& a, const auto& b) {
      return SameFields(a.spec, b.spec) && a.data == b.data;
    });
  };
  return same(one->services, other->services) && same(one->networks, other->networks) &&
         same(one->secrets, other->secrets) && same(one->configs, other->configs);
}

// Compose reads the .env beside a file, and docker stack deploy does not. Converting again with it
// shows whether that matters, however its variables are used.
std::optional<std::string> RemarkOnDotenv(compose::Manifest manifest, const InputFiles& files,
                                          const Result<compose::UnresolvedStack>& without) {
  const auto path = (fs::path(files.manifests[0]).parent_path() / ".env").string();
  std::error_code ignored;
  if (!files.env_files.empty() || !fs::is_regular_file(path, ignored)) return std::nullopt;
  const auto mentioned = [&](std::string_view text) {
    return std::ranges::any_of(manifest.files, [&](const compose::Source& file) {
      return file.text.find(text) != std::string::npos;
    });
  };
  std::vector<std::string> names;
  if (auto variables = LoadVariables({path}, manifest.variables)) {
    for (const auto& [name, value] : *variables) {
      if (!manifest.variables.contains(name) && mentioned(name)) names.push_back(name);
    }
    manifest.variables = std::move(*variables);
    if (SameOutcome(ConvertWithProfiles(manifest, files.profiles), without)) return std::nullopt;
  } else if (!mentioned("$")) {
    return std::nullopt;
  }
  return Printable(fmt::format("{0} is not read{1}{2}; to use it, add --env-file {0}", path,
                               names.empty() ? "" : ", though it sets ", fmt::join(names, ", ")));
}

}  // namespace

Result<compose::UnresolvedStack> LoadStack(const std::string& name, const InputFiles& files,
                                           const compose::Variables& environment) {
  if (files.manifests.empty()) return Error{"name a stack file with -c"};
  if (std::ranges::count(files.manifests, "-") > 1) {
    return Error{"standard input can be read only once"};
  }
  compose::Manifest manifest{.name = name};
  manifest.directory =
      (WorkingDirectory(environment) / files.manifests[0]).lexically_normal().parent_path();
  for (const auto& path : files.manifests) {
    auto source =
        path == "-" ? compose::Source{"(standard input)", ReadStandardInput()} : ReadSource(path);
    if (!source) return source.error();
    manifest.files.push_back(std::move(*source));
  }
  auto variables = LoadVariables(files.env_files, environment);
  if (!variables) return variables.error();
  manifest.variables = std::move(*variables);
  if (!files.policy.empty()) {
    const auto source = ReadSource(files.policy);
    auto allow = source ? compose::ParseAllow(*source) : source.error();
    if (!allow) return allow.error();
    manifest.allow = std::move(*allow);
  }
  auto stack = ConvertWithProfiles(manifest, files.profiles);
  if (const auto remark = RemarkOnDotenv(std::move(manifest), files, stack)) {
    if (!stack) return Error{stack.error().message + "\n" + *remark};
    stack->warnings.push_back(*remark);
  }
  return stack;
}

}  // namespace swarmctl::stack
