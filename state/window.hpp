#pragma once

#include <bitset>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace swarmctl::state {

// The times at which automatic passes may start moves, by the wall clocks of named places.
class Window {
 public:
  static constexpr std::size_t kMostParts = 32;

  // "[DAYS] HH:MM-HH:MM [ZONE]", such as "Mon-Fri 22:00-06:00 Europe/Berlin". Several are joined
  // with ";". The days are those on which it opens, and the zone is UTC unless it is given.
  static Result<Window> Parse(std::string_view text);

  bool OpenAt(WallTime time) const;
  // When it next opens, or nothing if it is open.
  std::optional<WallTime> ClosedUntil(WallTime now) const;
  const std::string& Text() const { return text_; }

 private:
  struct Part {
    std::bitset<7> days;  // From Monday.
    std::chrono::minutes opens{};
    std::chrono::minutes length{};
    std::string zone = "UTC";
  };

  static Result<Part> ParsePart(std::string_view text);

  std::string text_;
  std::vector<Part> parts_;
};

}  // namespace swarmctl::state
