#include "stack/input.hpp"

#include <algorithm>
#include <filesystem>
#include <iostream>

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
  return compose::ConvertUnresolved(manifest);
}

}  // namespace swarmctl::stack
