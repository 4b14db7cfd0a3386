#include "base/file.hpp"

#include <fmt/core.h>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/text.hpp"

namespace swarmctl {

Result<std::string> ReadFile(const std::string& path, std::size_t most_bytes) {
  const auto failure = [&](int code) {
    return Error{
        fmt::format("cannot read {}: {}", Quote(path), std::generic_category().message(code)),
        code == ENOENT ? ErrorKind::kNotFound : ErrorKind::kOther};
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"),
                                                             std::fclose);
  if (!file) return failure(errno);

  std::string content;
  std::array<char, 16384> block{};
  while (std::feof(file.get()) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    if (std::ferror(file.get()) != 0) return failure(errno);
    if (content.size() > most_bytes) {
      return Error{fmt::format("{} is larger than {} bytes", Quote(path), most_bytes)};
    }
  }
  return content;
}

}  // namespace swarmctl
