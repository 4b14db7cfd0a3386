#include "compose/internal/loader.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/interpolate.hpp"
#include "compose/internal/local_files.hpp"
#include "compose/internal/schema.hpp"
#include "compose/internal/yaml.hpp"

namespace swarmctl::compose {
namespace {

void SetOrigin(Node& node, const Origin* origin) {
  node.origin = origin;
  for (auto& child : node.children) SetOrigin(child, origin);
}

}  // namespace

std::optional<Node> Loader::Load() {
  std::optional<Node> root;
  bool whole = true;
  for (const auto& file : manifest_.files) {
    auto tree = LoadFile(file, nullptr);
    whole = whole && tree;
    if (!tree) continue;
    if (root) {
      Merge(*root, std::move(*tree), kManifestShape, report_);
    } else {
      root = std::move(tree);
    }
    DropResets(*root);
  }
  return whole ? std::move(root) : std::nullopt;
}

std::optional<Node> Loader::LoadFile(const Source& file, const Origin* origin) {
  auto tree = Parse(file, origin);
  if (!tree) return std::nullopt;
  InterpolateAndNormalize(*tree);
  if (origin != nullptr && !report_.Afford(tree->place, Measure(*tree))) return std::nullopt;
  if (!AddIncluded(*tree)) return std::nullopt;
  ResolveExtends(*tree, file.name);
  return tree;
}

std::optional<Node> Loader::Parse(const Source& file, const Origin* origin) {
  auto tree = ParseYaml(file, report_);
  if (!tree || origin == nullptr) return tree;
  SetOrigin(*tree, origin);
  return tree;
}

void Loader::InterpolateAndNormalize(Node& tree) {
  InterpolateTree(tree, VariablesOf(tree, manifest_), report_);
  Normalize(tree, kManifestShape, report_);
}

const Source* Loader::Open(const Node& path) {
  if (path.text.find("://") != std::string::npos || path.text.starts_with("git@")) {
    report_.Fail(path.place, "only local files can be read; fetch this one first");
    return nullptr;
  }
  if (sources_.size() == kMostFurtherFiles) {
    report_.Fail(path.place,
                 fmt::format("include and extends name more than {} files", kMostFurtherFiles));
    return nullptr;
  }
  auto source = ReadNamedFile(path, kLargestFile, manifest_, report_);
  return source ? &sources_.emplace_back(std::move(*source)) : nullptr;
}

bool Loader::CanFollow(const std::vector<std::string>& trail, const std::string& next,
                       const Node& use) {
  if (const auto start = std::ranges::find(trail, next); start != trail.end()) {
    report_.Fail(use.place, Printable(fmt::format("this is a cycle: {} -> {}",
                                                  fmt::join(start, trail.end(), " -> "), next)));
    return false;
  }
  if (trail.size() < kDeepestNesting) return true;
  report_.Fail(use.place, fmt::format("nested deeper than {} levels", kDeepestNesting));
  return false;
}

}  // namespace swarmctl::compose
