#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compose/internal/node.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

// Makes one tree of a manifest's files and of all that they include and extend. It owns the names
// that the tree and the report's messages point to, so it must outlive their use.
class Loader {
 public:
  Loader(const Manifest& manifest, Report& report) : manifest_(manifest), report_(report) {}

  // Nothing if any file cannot be read as YAML: what the others refer to may be in it.
  std::optional<Node> Load();

 private:
  // The services that `extends` can name in one file, sorted by key.
  struct ServiceFile {
    std::string_view name;
    const Node* services = nullptr;
    bool normalized = false;  // Of another file, only the services that are used get checked.
  };

  // loader.cpp
  std::optional<Node> LoadFile(const Source& file, const Origin* origin);
  std::optional<Node> Parse(const Source& file, const Origin* origin);
  void InterpolateAndNormalize(Node& tree);
  const Source* Open(const Node& path);
  bool CanFollow(const std::vector<std::string>& trail, const std::string& next, const Node& use);

  // include.cpp
  bool AddIncluded(Node& tree);
  std::optional<Node> LoadIncluded(const Node& include);
  const Variables* LoadIncludedVariables(const Node& include, const std::string& directory);

  // extends.cpp
  void ResolveExtends(Node& tree, std::string_view file);
  Node Extended(Node service, const ServiceFile& file);
  std::optional<Node> FindBase(const Node& extends, const ServiceFile& file);
  std::optional<ServiceFile> OpenServiceFile(const Node& path);

  const Manifest& manifest_;
  Report& report_;
  std::deque<Source> sources_;
  std::deque<Origin> origins_;
  std::deque<Variables> variables_;
  // By path, and by the variables that it is read with. Nothing for one that cannot be read.
  std::map<std::pair<std::string, const Variables*>, std::optional<Node>> extended_files_;
  std::vector<std::string> including_;  // The files that lead to the present one.
  std::vector<std::string> extending_;  // Likewise the services.
};

}  // namespace swarmctl::compose
