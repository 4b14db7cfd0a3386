#include "compose/internal/paths.hpp"

#include <fmt/format.h>
#include <vector>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"

namespace swarmctl::compose {

std::string CleanPath(std::string_view path) {
  std::vector<std::string_view> kept;
  for (const auto part : Split(path, '/')) {
    if (part == "..") {
      if (!kept.empty()) kept.pop_back();
    } else if (!part.empty() && part != ".") {
      kept.push_back(part);
    }
  }
  return fmt::format("/{}", fmt::join(kept, "/"));
}

std::string AbsolutePath(std::string_view directory, std::string_view path) {
  return path.starts_with('/') ? std::string(path)
                               : CleanPath(fmt::format("{}/{}", directory, path));
}

std::string FolderOf(std::string_view path) { return CleanPath(fmt::format("{}/..", path)); }

bool IsWindowsPath(std::string_view path) {
  return path.starts_with("\\\\") || (path.size() > 2 && IsLetter(path[0]) && path[1] == ':' &&
                                      (path[2] == '\\' || path[2] == '/'));
}

}  // namespace swarmctl::compose
