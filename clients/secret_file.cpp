#include "clients/secret_file.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

namespace swarmctl::clients {

Result<std::string> ReadSecretFile(const std::string& path) {
  const auto content = ReadFile(path, 16UL << 10U);
  if (!content) return content.error();
  const auto secret = Trim(*content);
  if (secret.empty()) return Error{Quote(path) + " is empty"};
  if (secret.find_first_of("\r\n") != std::string_view::npos) {
    return Error{Quote(path) + " holds more than one line"};
  }
  return std::string(secret);
}

}  // namespace swarmctl::clients
