// Top-level `include`: each entry is a project with its own folder and default variables.

#include <fmt/core.h>

#include "compose/internal/loader.hpp"
#include "compose/internal/local_files.hpp"
#include "compose/internal/paths.hpp"
#include "compose/internal/schema.hpp"

namespace swarmctl::compose {
namespace {

void WarnOfSharedNames(const Node& included, const Node& tree, Report& report) {
  for (const auto* section : {"services", "networks", "volumes", "secrets", "configs"}) {
    for (const auto& theirs : included[section].children) {
      const auto* ours = FindSorted(tree[section], theirs.key);
      if (ours == nullptr || ours->place.file == theirs.place.file) continue;
      if (Fingerprint(*ours) == Fingerprint(theirs)) continue;
      report.Warn(ours->place,
                  fmt::format("{} defines this too; they are merged, and this one wins",
                              Place{theirs.place.file, theirs.place.line}.Text()));
    }
  }
}

}  // namespace

// As in Compose, a file wins over what it includes, and an earlier entry over a later one.
bool Loader::AddIncluded(Node& tree) {
  const auto includes = tree.Take("include");
  bool whole = includes.type != Node::Type::kInvalid;
  for (const auto& include : includes.children) {
    auto included = LoadIncluded(include);
    whole = whole && included;
    if (!included) continue;
    WarnOfSharedNames(*included, tree, report_);
    MergeAsCompose(*included, std::move(tree), kManifestShape);
    tree = std::move(*included);
  }
  return whole;
}

std::optional<Node> Loader::LoadIncluded(const Node& include) {
  std::optional<Node> project;
  const Origin* origin = nullptr;
  if (include["path"].type == Node::Type::kList && include["path"].children.empty()) {
    report_.Fail(include.place, "path names no file");
  }
  for (const auto& path : include["path"].children) {
    const auto* file = Open(path);
    if (file == nullptr || !CanFollow(including_, CleanPath(file->name), path)) return std::nullopt;
    if (origin == nullptr) {
      const auto& chosen = include["project_directory"];
      auto directory = chosen ? AbsolutePath(DirectoryOf(include, manifest_), chosen.text)
                              : FolderOf(file->name);
      const auto* variables = LoadIncludedVariables(include, directory);
      if (variables == nullptr) return std::nullopt;
      origin = &origins_.emplace_back(Origin{std::move(directory), variables});
    }
    including_.push_back(CleanPath(file->name));
    auto tree = LoadFile(*file, origin);
    including_.pop_back();
    if (!tree) return std::nullopt;
    if (project) {
      MergeAsCompose(*project, std::move(*tree), kManifestShape);
    } else {
      project = std::move(tree);
    }
    DropResets(*project);
  }
  return project;
}

// Its env files, or else the .env in its folder, give defaults. The including file's variables win.
const Variables* Loader::LoadIncludedVariables(const Node& include, const std::string& directory) {
  const auto& outer = VariablesOf(include, manifest_);
  const auto& named = include["env_file"].children;
  const auto implied = include.Derive(Node::Type::kScalar, {}, directory + "/.env");
  Variables defaults;
  for (const auto& path : named.empty() ? std::span(&implied, 1) : std::span(named)) {
    const auto file = ReadNamedFile(path, kLargestFile, manifest_, report_, named.empty());
    if (!file) return nullptr;
    if (file->text.empty()) continue;
    if (!report_.Afford(path.place, Measure(outer))) return nullptr;
    auto read = ParseVariables(*file, outer, defaults);
    if (!read) report_.Fail(path.place, read.error().message);
    if (!read || !report_.Afford(path.place, Measure(*read))) return nullptr;
    read->merge(defaults);
    defaults = std::move(*read);
  }
  if (defaults.empty()) return &outer;
  auto& variables = variables_.emplace_back(outer);
  variables.merge(defaults);
  return &variables;
}

}  // namespace swarmctl::compose
