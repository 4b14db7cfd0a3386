#include "cmd/ui/page_files.hpp"

#include <map>

namespace swarmctl::cmd::ui {

std::optional<PageFile> FindPageFile(std::string_view name) {
  using Texts = std::map<std::string_view, std::string_view>;
  static const Texts files = {
#include "page_files.inc"
  };
  static const Texts types = {{".html", "text/html; charset=utf-8"},
                              {".css", "text/css; charset=utf-8"},
                              {".js", "text/javascript; charset=utf-8"},
                              {".svg", "image/svg+xml"}};
  const auto file = files.find(name);
  if (file == files.end()) return std::nullopt;
  return PageFile{file->second, types.at(name.substr(name.rfind('.')))};
}

}  // namespace swarmctl::cmd::ui
