// The yardstick of the scale suite: prints the seconds that boost::json::parse takes over the given
// files. Reading them and freeing the values are not counted.

#include <fmt/core.h>
#include <boost/json/parse.hpp>
#include <span>

#include "base/file.hpp"
#include "base/time.hpp"

int main(int count, char** arguments) {
  swarmctl::Duration total{};
  for (const char* path : std::span(arguments, count).subspan(1)) {
    const auto text = swarmctl::ReadFile(path, std::size_t{4} << 30U).value();
    const auto began = std::chrono::steady_clock::now();
    const auto value = boost::json::parse(text);
    total += std::chrono::steady_clock::now() - began;
  }
  fmt::print("{}\n", swarmctl::Seconds(total));
}
