#include "state/window.hpp"

#include <absl/time/civil_time.h>
#include <absl/time/time.h>
#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace swarmctl::state {
namespace {

constexpr auto kDayNames =
    std::to_array<std::string_view>({"mon", "tue", "wed", "thu", "fri", "sat", "sun"});
constexpr std::chrono::minutes kWholeDay = std::chrono::hours(24);

Result<std::bitset<7>> ParseDays(std::string_view text) {
  std::bitset<7> days;
  for (const auto range : Split(text, ',')) {
    const auto ends = Split(range, '-');
    const auto number = [](std::string_view name) {
      return std::ranges::find(kDayNames, ToLower(name)) - kDayNames.begin();
    };
    const auto last = number(ends.back());
    auto day = number(ends.front());
    if (ends.size() > 2 || day == 7 || last == 7)
      return Error{Quote(range) + " is not a day or a range of days, such as Sat or Mon-Fri"};
    for (days.set(day); day != last; days.set(day)) day = (day + 1) % 7;
  }
  return days;
}

std::optional<std::chrono::minutes> ParseTimeOfDay(std::string_view text) {
  const auto fields = Split(text, ':');
  if (fields.size() != 2 || fields[0].size() > 2 || fields[1].size() != 2) return std::nullopt;
  const auto hours = ParseInteger(fields[0]).value_or(-1);
  const auto minutes = ParseInteger(fields[1]).value_or(-1);
  const std::chrono::minutes time(hours * 60 + minutes);
  if (hours < 0 || minutes < 0 || minutes > 59 || time > kWholeDay) return std::nullopt;
  return time;
}

// The library would take other names for paths, or for this machine's own zone.
bool IsZoneName(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '_' || c == '-' || c == '+';
  };
  return name.size() < 64 && name.front() >= 'A' && name.front() <= 'Z' &&
         std::ranges::all_of(name, allowed);
}

// The library reads each zone once, and keeps it.
absl::TimeZone ZoneNamed(const std::string& name) {
  absl::TimeZone zone;
  absl::LoadTimeZone(name, &zone);
  return zone;
}

absl::Time ToAbsl(WallTime time) { return absl::FromUnixNanos(time.time_since_epoch().count()); }

}  // namespace

Result<Window::Part> Window::ParsePart(std::string_view text) {
  auto words = Split(text, ' ');
  std::erase(words, "");
  const auto times = std::ranges::find_if(
      words, [](std::string_view word) { return word.find(':') != std::string_view::npos; });
  if (times == words.end() || times - words.begin() > 1 || words.end() - times > 2)
    return Error{Quote(text) +
                 " is not [DAYS] HH:MM-HH:MM [ZONE], such as Mon-Fri 22:00-06:00 Europe/Berlin"};

  const auto days = ParseDays(times == words.begin() ? "mon-sun" : words.front());
  if (!days) return days.error();
  const auto ends = Split(*times, '-');
  const auto opens = ParseTimeOfDay(ends.front());
  const auto closes = ParseTimeOfDay(ends.back());
  if (ends.size() != 2 || !opens || !closes || opens == kWholeDay)
    return Error{Quote(*times) + " is not two times of day, such as 22:00-06:00"};
  if (opens == closes) return Error{Quote(*times) + " has no length; a whole day is 00:00-24:00"};

  Part part{*days, *opens, *closes > *opens ? *closes - *opens : *closes + kWholeDay - *opens};
  if (times + 1 != words.end()) part.zone = words.back();
  if (absl::TimeZone zone; !IsZoneName(part.zone) || !absl::LoadTimeZone(part.zone, &zone))
    return Error{Quote(part.zone) +
                 " is not a time zone in this machine's tzdata, such as Europe/Berlin"};
  return part;
}

Result<Window> Window::Parse(std::string_view text) {
  Window window;
  window.text_ = Trim(text);
  const auto parts = Split(window.text_, ';');
  if (parts.size() > kMostParts)
    return Error{fmt::format("a window has {} parts at most", kMostParts)};
  for (const auto one : parts) {
    auto part = ParsePart(Trim(one));
    if (!part) return part.error();
    window.parts_.push_back(std::move(*part));
  }
  return window;
}

bool Window::OpenAt(WallTime time) const {
  return std::ranges::any_of(parts_, [&](const Part& part) {
    const auto since_opening =
        absl::ToCivilMinute(ToAbsl(time), ZoneNamed(part.zone)) - part.opens.count();
    const absl::CivilDay day(since_opening);
    return part.days[static_cast<std::size_t>(absl::GetWeekday(day))] &&
           since_opening - absl::CivilMinute(day) < part.length.count();
  });
}

// It opens at its time of day, or at a change of the clocks. Such a change can skip a short window
// altogether, so two weeks are looked at.
std::optional<WallTime> Window::ClosedUntil(WallTime now) const {
  if (OpenAt(now)) return std::nullopt;
  auto next = WallTime::max();
  const auto consider = [&](absl::Time candidate) {
    const WallTime time{Duration(absl::ToUnixNanos(candidate))};
    if (time > now && time < next && OpenAt(time)) next = time;
  };
  for (const auto& part : parts_) {
    const auto zone = ZoneNamed(part.zone);
    const auto today = absl::ToCivilDay(ToAbsl(now), zone);
    for (int days = 0; days <= 14; ++days) {
      const auto opening = zone.At(absl::CivilMinute(today + days) + part.opens.count());
      for (const auto candidate : {opening.pre, opening.trans, opening.post}) consider(candidate);
    }
    if (absl::TimeZone::CivilTransition change; zone.NextTransition(ToAbsl(now), &change))
      consider(zone.At(change.to).trans);
  }
  return next;
}

}  // namespace swarmctl::state
