#pragma once

#include <optional>
#include <string_view>

namespace swarmctl::cmd::ui {

struct PageFile {
  std::string_view text;
  std::string_view content_type;
};

// A file of cmd/ui/page, which the build has put into the program.
std::optional<PageFile> FindPageFile(std::string_view name);

}  // namespace swarmctl::cmd::ui
