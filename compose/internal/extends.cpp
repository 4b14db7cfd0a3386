// A service's `extends`: it is laid over a copy of another service, of this file or another.

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/internal/loader.hpp"
#include "compose/internal/local_files.hpp"
#include "compose/internal/paths.hpp"
#include "compose/internal/schema.hpp"

namespace swarmctl::compose {

void Loader::ResolveExtends(Node& tree, std::string_view file) {
  const auto services = std::ranges::find(tree.children, "services", &Node::key);
  if (services == tree.children.end()) return;
  // Each is resolved against the services as they were written.
  std::vector<std::pair<Node*, Node>> resolved;
  for (auto& service : services->children) {
    if (!service["extends"]) continue;
    resolved.emplace_back(&service, Extended(service, {file, &*services, true}));
  }
  for (auto& [written, extended] : resolved) *written = std::move(extended);
}

Node Loader::Extended(Node service, const ServiceFile& file) {
  const auto extends = service.Take("extends");
  if (!extends) return service;
  extending_.push_back(fmt::format("{} in {}", service.key, file.name));
  auto base = FindBase(extends, file);
  extending_.pop_back();
  if (!base || base->type == Node::Type::kInvalid) {
    service.Become(Node::Type::kInvalid);
    return service;
  }
  DropResets(*base);
  if (service["healthcheck"]["disable"].Value().Flag()) base->Take("healthcheck");
  base->key = service.key;
  base->place = service.place;
  base->tag = Node::Tag::kNone;
  MergeAsCompose(*base, std::move(service), kServiceShape);
  return std::move(*base);
}

std::optional<Node> Loader::FindBase(const Node& extends, const ServiceFile& file) {
  const auto& name = extends["service"];
  if (name.type != Node::Type::kScalar) return std::nullopt;
  const auto from = extends["file"] ? OpenServiceFile(extends["file"]) : file;
  if (!from) return std::nullopt;
  const auto* found = FindSorted(*from->services, name.text);
  if (found == nullptr) {
    report_.Fail(extends.place,
                 fmt::format("{} has no service {}", Printable(from->name), Quote(name.text)));
    return std::nullopt;
  }
  if (!CanFollow(extending_, fmt::format("{} in {}", name.text, from->name), extends) ||
      !report_.Afford(extends.place, {}) || !report_.Afford(extends.place, Measure(*found))) {
    return std::nullopt;
  }
  if (from->normalized) return Extended(*found, *from);

  auto tree = from->services->Derive(Node::Type::kMap);
  tree.children.push_back(tree.Derive(Node::Type::kMap, "services"));
  tree.children.front().children.push_back(*found);
  InterpolateAndNormalize(tree);
  if (!report_.Afford(extends.place, Measure(tree))) return std::nullopt;
  return Extended(std::move(tree.children.front().children.front()), *from);
}

std::optional<Loader::ServiceFile> Loader::OpenServiceFile(const Node& path) {
  const auto& variables = VariablesOf(path, manifest_);
  const auto absolute = CleanPath(AbsolutePath(DirectoryOf(path, manifest_), path.text));
  const auto [entry, fresh] = extended_files_.try_emplace({absolute, &variables});
  auto& services = entry->second;
  if (const auto* file = fresh ? Open(path) : nullptr) {
    auto tree = Parse(*file, &origins_.emplace_back(Origin{FolderOf(absolute), &variables}));
    if (tree && report_.Afford(path.place, Measure(*tree))) {
      services = tree->Take("services");
      std::ranges::sort(services->children, {}, &Node::key);
    }
  }
  if (!services) return std::nullopt;
  return ServiceFile{entry->first.first, &*services};
}

}  // namespace swarmctl::compose
