#include "operations/config/variables.hpp"

#include <fmt/core.h>
#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>
#include <cmath>

#include "base/json.hpp"
#include "base/text.hpp"

namespace swarmctl::operations {

std::string_view Variables::Text(std::string_view name) {
  names_read_.push_back(name);
  const auto found = environment_.find(name);
  return found == environment_.end() ? std::string_view() : Trim(found->second);
}

void Variables::Read(std::string_view name, std::string& target) {
  if (const auto text = Text(name); !text.empty()) target = text;
}

void Variables::Reject(std::string_view names, std::string_view why) {
  problems_ += fmt::format("{}{}: {}", problems_.empty() ? "" : "; ", names, why);
}

Parser<Duration> DurationFrom(Duration least) {
  return [least](std::string_view text) -> Result<Duration> {
    // Far enough below Duration's own limit that deadlines cannot overflow.
    constexpr Duration kYear = std::chrono::hours(24 * 365);
    auto duration = ParseDuration(text);
    if (!duration || (*duration >= least && *duration <= kYear)) return duration;
    return Error{fmt::format("{} is not between {} and {}", Quote(text), FormatDuration(least),
                             FormatDuration(kYear))};
  };
}

Parser<int> IntegerBetween(int least, int most) {
  return [least, most](std::string_view text) -> Result<int> {
    const auto number = ParseInteger(text);
    if (number && *number >= least && *number <= most) return static_cast<int>(*number);
    return Error{fmt::format("{} is not a whole number from {} to {}", Quote(text), least, most)};
  };
}

Result<double> ParsePositiveNumber(std::string_view text) {
  const auto parsed = ParseJson(text);
  const auto number = parsed ? JsonView(*parsed).Number() : 0;
  if (number > 0 && std::isfinite(number)) return number;
  return Error{Quote(text) + " is not a number above 0"};
}

Result<std::int64_t> ParseByteRate(std::string_view text) {
  constexpr std::string_view kUnits = "kmg";
  const auto digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = ParsePositiveNumber(text.substr(0, digits));
  auto unit = ToLower(Trim(text.substr(digits)));
  if (unit.ends_with("/s")) unit.resize(unit.size() - 2);
  const auto power = unit.empty() ? std::string_view::npos : kUnits.find(unit.front());
  const auto rest = power == std::string_view::npos ? unit : unit.substr(1);
  const auto bytes = number ? std::ldexp(*number, 10 * static_cast<int>(power + 1)) : 0;
  if ((!rest.empty() && rest != "b" && rest != "ib") || bytes < 65536 || bytes > 1e12)
    return Error{Quote(text) + " is not a size from 64KB to 900GB, such as 50MB"};
  return static_cast<std::int64_t>(bytes);
}

Result<bool> ParseSwitch(std::string_view text) {
  if (text == "1" || EqualsIgnoringCase(text, "true")) return true;
  if (text == "0" || EqualsIgnoringCase(text, "false")) return false;
  return Error{Quote(text) + " is neither true nor false"};
}

Result<std::string> ParseWebUrl(std::string_view text) {
  using boost::urls::scheme;
  const auto url = boost::urls::parse_uri(text);
  if (!url || (url->scheme_id() != scheme::http && url->scheme_id() != scheme::https) ||
      url->encoded_host().empty() || (url->has_port() && url->port_number() == 0)) {
    return Error{"it is not an http:// or https:// URL"};
  }
  return std::string(text);
}

Result<std::string> ParseBaseUrl(std::string_view text) {
  if (text.find_first_of("?#@") != std::string_view::npos) {
    return Error{"it must have no query, fragment or credentials"};
  }
  while (text.ends_with('/')) text.remove_suffix(1);
  return ParseWebUrl(text);
}

}  // namespace swarmctl::operations
