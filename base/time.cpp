#include "base/time.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/text.hpp"

namespace swarmctl {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::pair<std::string_view, Duration>, 8> kUnits{{{"ns", 1ns},
                                                                       {"us", 1us},
                                                                       {"µs", 1us},
                                                                       {"μs", 1us},
                                                                       {"ms", 1ms},
                                                                       {"s", 1s},
                                                                       {"m", 1min},
                                                                       {"h", 1h}}};

std::string_view TakeUntil(std::string_view& text, std::size_t end) {
  const auto taken = text.substr(0, end);
  text.remove_prefix(taken.size());
  return taken;
}

bool IsDigit(char one) { return one >= '0' && one <= '9'; }

// Every task in a list has several timestamps, and find_first_not_of is slow for this.
std::string_view TakeDigits(std::string_view& text) {
  const auto* end = std::ranges::find_if_not(text, IsDigit);
  return TakeUntil(text, static_cast<std::size_t>(end - text.begin()));
}

bool TakeChar(std::string_view& text, char wanted) {
  if (!text.starts_with(wanted)) return false;
  text.remove_prefix(1);
  return true;
}

// The digits after a decimal point, as a share of one unit.
Duration Fraction(std::string_view digits, Duration unit) {
  std::int64_t value = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    value = (value + (*digit - '0') * unit.count()) / 10;
  }
  return Duration(value);
}

std::optional<int> Field(std::string_view text, std::size_t at, std::size_t width, int most) {
  int value = 0;
  for (const char digit : text.substr(at, width)) {
    if (!IsDigit(digit)) return std::nullopt;
    value = value * 10 + (digit - '0');
  }
  return value <= most ? std::optional(value) : std::nullopt;
}

std::optional<Duration> ZoneOffset(std::string_view text) {
  if (text == "Z") return 0s;
  if (text.size() != 6 || (text[0] != '+' && text[0] != '-') || text[3] != ':') return std::nullopt;
  const auto hours = Field(text, 1, 2, 23);
  const auto minutes = Field(text, 4, 2, 59);
  if (!hours || !minutes) return std::nullopt;
  return (*hours * 1h + *minutes * 1min) * (text[0] == '-' ? -1 : 1);
}

}  // namespace

Result<Duration> ParseDuration(std::string_view text) {
  const auto fail = [whole = text](std::string_view why) {
    return Error{fmt::format("{} {}", Quote(whole), why)};
  };
  const bool negative = TakeChar(text, '-');
  if (!negative) TakeChar(text, '+');
  if (text == "0") return Duration::zero();

  Duration total{};
  do {
    const auto whole = TakeDigits(text);
    const auto fraction = TakeChar(text, '.') ? TakeDigits(text) : "";
    const auto name = TakeUntil(text, text.find_first_of(".0123456789"));
    const auto* unit = std::ranges::find(kUnits, name, &decltype(kUnits)::value_type::first);
    if ((whole.empty() && fraction.empty()) || unit == kUnits.end()) {
      return fail("is not a duration such as 45s, 500ms or 1h30m");
    }
    const auto count = whole.empty() ? 0 : ParseInteger(whole);
    if (!count || *count >= (Duration::max() - total) / unit->second) return fail("is too long");
    total += *count * unit->second + Fraction(fraction, unit->second);
  } while (!text.empty());
  return negative ? -total : total;
}

std::string FormatDuration(Duration duration) {
  auto rest = std::chrono::duration_cast<std::chrono::milliseconds>(duration);
  if (rest == 0ms) return "0s";
  std::string text = rest < 0ms ? "-" : "";
  rest = std::chrono::abs(rest);
  if (rest < 1s) return fmt::format("{}{}ms", text, rest.count());
  if (rest >= 1h) text += fmt::format("{}h", rest / 1h);
  if (rest % 1h >= 1min) text += fmt::format("{}m", rest % 1h / 1min);
  if (rest % 1min > 0ms) text += fmt::format("{:g}s", Seconds(rest % 1min));
  return text;
}

std::optional<WallTime> ParseTimestamp(std::string_view text) {
  if (text.size() < 20 || text[4] != '-' || text[7] != '-' || text[10] != 'T' || text[13] != ':' ||
      text[16] != ':') {
    return std::nullopt;
  }
  const auto year = Field(text, 0, 4, 2200);
  const auto month = Field(text, 5, 2, 12);
  const auto day = Field(text, 8, 2, 31);
  const auto hour = Field(text, 11, 2, 23);
  const auto minute = Field(text, 14, 2, 59);
  const auto second = Field(text, 17, 2, 60);
  text.remove_prefix(19);
  const auto fraction = TakeChar(text, '.') ? TakeDigits(text) : "";
  const auto offset = ZoneOffset(text);
  if (!year || *year < 1970 || !month || !day || !hour || !minute || !second || !offset) {
    return std::nullopt;
  }
  const auto date = std::chrono::year(*year) / *month / *day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date) + *hour * 1h + *minute * 1min + *second * 1s +
         Fraction(fraction, 1s) - *offset;
}

std::string FormatTimestamp(WallTime time) {
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const Duration clock = time - midnight;
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock / 1h, clock % 1h / 1min, clock % 1min / 1s, clock % 1s / 1ms);
}

}  // namespace swarmctl
