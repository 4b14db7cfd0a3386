#include "compose/internal/scalars.hpp"

#include <fmt/core.h>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "base/text.hpp"
#include "base/time.hpp"
#include "compose/internal/characters.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::int64_t kLargestInteger = std::numeric_limits<std::int64_t>::max();
constexpr double kLargestWhole = 9e18;

void Expected(Node& node, Report& report, std::string_view what) {
  report.Reject(node, fmt::format("expected {}, not {}", what, Quote(node.text)));
}

std::optional<double> ParseDecimal(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end() || !(std::abs(value) < kLargestWhole)) {
    return std::nullopt;
  }
  return value;
}

// An unquoted YAML integer: 1_000, 0x1F, 0b11, and 0o17 or 017 in octal.
std::optional<std::int64_t> ParseYamlInteger(std::string text) {
  if (text.starts_with('_')) return std::nullopt;
  std::erase(text, '_');
  std::string_view digits = text;
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.remove_prefix(1);
  int base = digits.starts_with('0') ? 8 : 10;
  for (const auto& [prefix, radix] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (!EqualsIgnoringCase(digits.substr(0, 2), prefix)) continue;
    base = radix;
    digits.remove_prefix(2);
    break;
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end() || value < 0) return std::nullopt;
  return negative ? -value : value;
}

void ReadWhole(Node& node, Report& report, std::int64_t least, std::int64_t most,
               std::string_view what) {
  auto value = node.plain ? ParseYamlInteger(node.text) : ParseInteger(node.text);
  if (const auto decimal = value ? std::nullopt : ParseDecimal(node.text);
      decimal && *decimal == std::trunc(*decimal)) {
    value = static_cast<std::int64_t>(*decimal);
  }
  if (!value || *value < least || *value > most) return Expected(node, report, what);
  node.value = *value;
}

// Docker's CLI reads an unquoted number or date, then prints it again in Go's own way.
bool DockerReprints(const std::string& text) {
  if (text.empty() || IsLetter(text[0])) return false;
  if (const auto whole = ParseYamlInteger(text)) return std::to_string(*whole) != text;
  if (const auto decimal = ParseDecimal(text)) {
    return std::abs(*decimal) >= 1e6 || fmt::format("{}", *decimal) != text;
  }
  if (IsDigits(text)) return text.size() > 20;  // Too large for 64 bits.
  const auto date = Split(std::string_view(text).substr(0, text.find_first_of("Tt ")), '-');
  return date.size() == 3 && date[0].size() == 4 && date[1].size() <= 2 && date[2].size() <= 2 &&
         std::ranges::all_of(date, IsDigits);
}

}  // namespace

void ReadText(Node& node, Report& /*report*/) { node.value = node.text; }

void ReadEntryText(Node& node, Report& report) {
  if (node.plain && DockerReprints(node.text)) {
    report.Warn(node.place,
                "kept as typed; docker stack deploy would rewrite it as a number or a date");
  }
  node.value = node.text;
}

void ReadFlag(Node& node, Report& report) {
  const auto word = ToLower(node.text);
  if (word == "true" || word == "yes" || word == "y" || word == "on") {
    node.value = true;
  } else if (word == "false" || word == "no" || word == "n" || word == "off") {
    node.value = false;
  } else {
    Expected(node, report, "true or false");
  }
}

void ReadInteger(Node& node, Report& report) {
  ReadWhole(node, report, -kLargestInteger, kLargestInteger, "a whole number");
}

void ReadCount(Node& node, Report& report) {
  ReadWhole(node, report, 0, kLargestInteger, "a whole number, 0 or more");
}

void ReadPortNumber(Node& node, Report& report) {
  ReadWhole(node, report, 0, std::numeric_limits<std::uint16_t>::max(), "a port up to 65535");
}

void ReadFileMode(Node& node, Report& report) {
  // To Compose, a mode in quotes or from a variable is octal, with or without a leading 0.
  const bool text = !std::exchange(node.plain, true);
  const bool decimal = !node.text.starts_with('0');
  const auto typed = node.text;
  if (text && decimal) node.text.insert(0, "0");
  const auto mode = ParseYamlInteger(node.text);
  node.text = typed;
  if (!mode || *mode < 0 || *mode > std::numeric_limits<std::uint32_t>::max()) {
    return Expected(node, report, "a mode such as 0440");
  }
  node.value = *mode;
  if (text && decimal && *mode > 7) {
    report.Warn(node.place, fmt::format("this is read in octal, as mode 0{:o}", *mode));
  } else if (decimal && *mode > 0777) {
    report.Warn(node.place, fmt::format("this is read in decimal, as mode 0{:o}; for octal, write "
                                        "a leading 0",
                                        *mode));
  }
}

void ReadRatio(Node& node, Report& report) {
  const auto ratio = ParseDecimal(node.text);
  if (!ratio) return Expected(node, report, "a number such as 0.25");
  node.value = *ratio;
}

void ReadDuration(Node& node, Report& report) {
  const auto duration = ParseDuration(node.text);
  if (!duration) return Expected(node, report, "a duration such as 90s or 1m30s");
  node.value = duration->count();
}

void ReadBytes(Node& node, Report& report) {
  const std::string_view text = node.text;
  const auto number = text.substr(0, text.find_last_of("0123456789.") + 1);
  auto unit = ToLower(text.substr(number.size()));
  if (unit.starts_with(' ')) unit.erase(0, 1);
  auto size = ParseDecimal(number);
  if (size && !unit.empty() && unit != "b") {
    const auto power = std::string_view("kmgtp").find(unit[0]);
    const auto rest = unit.substr(1);
    const bool known = power != std::string::npos && (rest.empty() || rest == "b" || rest == "ib");
    size =
        known ? std::optional(std::ldexp(*size, 10 * static_cast<int>(power + 1))) : std::nullopt;
  }
  if (!size || *size < 0 || *size >= kLargestWhole) {
    return Expected(node, report, "a size such as 512M or 1.5GB");
  }
  node.value = static_cast<std::int64_t>(*size);
}

void ReadCpus(Node& node, Report& report) {
  const auto cpus = node.text.empty() ? 0.0 : ParseDecimal(node.text);
  const double billionths = cpus.value_or(0) * 1e9;
  if (!cpus || std::abs(billionths) >= kLargestWhole ||
      std::abs(billionths - std::round(billionths)) > 1e-3) {
    return Expected(node, report, "a number of CPUs such as 0.5, with at most nine decimals");
  }
  node.value = std::llround(billionths);
}

void ReadOrder(Node& node, Report& report) {
  if (node.text != "start-first" && node.text != "stop-first") {
    return Expected(node, report, "start-first or stop-first");
  }
  node.value = node.text;
}

void ReadHostAddress(Node& node, Report& report) {
  if (const auto everywhere = CheckHostAddress(node.text); !everywhere) {
    report.Reject(node, everywhere.error().message);
  }
}

void ReadEnvFormat(Node& node, Report& report) {
  if (!node.text.empty() && node.text != "raw") Expected(node, report, "raw");
}

Result<void> CheckHostAddress(std::string_view address) {
  if (address.empty() || address == "0.0.0.0" || address == "[::]" || address == "::") return {};
  return Error{
      fmt::format("Swarm cannot honour host_ip: it cannot publish on {} alone, and would open the "
                  "port on every address; remove the address if that is what you want",
                  Quote(address))};
}

}  // namespace swarmctl::compose
