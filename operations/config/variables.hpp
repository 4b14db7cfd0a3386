#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "clients/docker_cli.hpp"

namespace swarmctl::operations {

using clients::Environment;

// Reads typed values from an environment, and gathers every problem instead of stopping at the
// first. A variable that is unset, empty or bad leaves its target as it was.
class Variables {
 public:
  explicit Variables(const Environment& environment) : environment_(environment) {}

  // Without surrounding white space; empty if unset.
  std::string_view Text(std::string_view name);

  template <class T, class Parse>
  void Read(std::string_view name, T& target, Parse parse) {
    const auto text = Text(name);
    if (text.empty()) return;
    auto parsed = parse(text);
    if (!parsed) return Reject(name, parsed.error().message);
    target = std::move(*parsed);
  }
  void Read(std::string_view name, std::string& target);

  void Reject(std::string_view names, std::string_view why);

  // `value`, or else one error that names every rejected variable.
  template <class T>
  Result<T> Finish(T value) const {
    if (problems_.empty()) return value;
    return Error{"bad configuration: " + problems_};
  }

  const std::vector<std::string_view>& NamesRead() const { return names_read_; }

 private:
  const Environment& environment_;
  std::vector<std::string_view> names_read_;
  std::string problems_;
};

// Parsers for Variables::Read.
template <class T>
using Parser = std::function<Result<T>(std::string_view)>;

Parser<Duration> DurationFrom(Duration least);  // Up to a year.
Parser<int> IntegerBetween(int least, int most);
Result<double> ParsePositiveNumber(std::string_view text);
// As "50MB" or "1.5GiB", a second. Like Docker, it counts in powers of 1,024 either way.
Result<std::int64_t> ParseByteRate(std::string_view text);
Result<bool> ParseSwitch(std::string_view text);
// An http or https URL. It may be a secret, so the error never repeats it.
Result<std::string> ParseWebUrl(std::string_view text);
// The same, for a URL that paths are added to: with no query, credentials or final slash.
Result<std::string> ParseBaseUrl(std::string_view text);

}  // namespace swarmctl::operations
