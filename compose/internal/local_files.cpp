#include "compose/internal/local_files.hpp"

#include "compose/internal/paths.hpp"
#include "compose/internal/policy.hpp"

namespace swarmctl::compose {

const std::string& DirectoryOf(const Node& node, const Manifest& manifest) {
  return node.origin != nullptr ? node.origin->directory : manifest.directory;
}

const Variables& VariablesOf(const Node& node, const Manifest& manifest) {
  return node.origin != nullptr ? *node.origin->variables : manifest.variables;
}

std::optional<Source> ReadNamedFile(const Node& path, std::size_t most_bytes,
                                    const Manifest& manifest, Report& report, bool optional) {
  if (path.type != Node::Type::kScalar || !report.Afford(path.place, {})) return std::nullopt;
  if (path.text.find('\0') != std::string::npos) {
    report.Fail(path.place, "a path cannot hold a zero byte");
    return std::nullopt;
  }
  auto absolute = AbsolutePath(DirectoryOf(path, manifest), path.text);
  if (!CheckLocalFile(absolute, path.place, manifest, report)) return std::nullopt;
  auto text = manifest.read_file(absolute, most_bytes);
  if (!text && optional && text.error().kind == ErrorKind::kNotFound) text = std::string();
  if (!text) {
    report.Fail(path.place, text.error().message);
    return std::nullopt;
  }
  if (!report.Afford(path.place, {1, text->size()})) return std::nullopt;
  return Source{std::move(absolute), std::move(*text)};
}

}  // namespace swarmctl::compose
