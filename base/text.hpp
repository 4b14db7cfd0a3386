#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace swarmctl {

// Without ASCII white space at either end.
std::string_view Trim(std::string_view text);

// Keeps empty parts: "a,,b" has three, and "" has one.
std::vector<std::string_view> Split(std::string_view text, char separator);

std::string ToLower(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);

// The whole text as a decimal number, or nothing.
std::optional<std::int64_t> ParseInteger(std::string_view text);

// Replaces each byte that is not part of a UTF-8 character with U+FFFD.
std::string ValidUtf8(std::string_view text);

// The first character, if a terminal would obey it rather than show it: a control character, or
// one that reverses the direction of what follows.
struct ControlCharacter {
  unsigned code = 0;
  std::size_t bytes = 0;
};
std::optional<ControlCharacter> LeadingControl(std::string_view text);

// Safe on a terminal: those characters and broken UTF-8 become \xNN.
std::string Printable(std::string_view text);

// Printable, in double quotes, and cut to 200 bytes: for naming a user's text in a message.
std::string Quote(std::string_view text);

// How many bytes must be added, removed or replaced to turn one into the other. Case is ignored.
std::size_t EditDistance(std::string_view a, std::string_view b);

// The candidate with the fewest edits from `word`; nothing if there are no candidates.
std::optional<std::string_view> Nearest(std::string_view word,
                                        std::span<const std::string_view> candidates);

// The same, but only if `word` is so close to it that it may be a typing slip.
std::optional<std::string_view> NearMiss(std::string_view word,
                                         std::span<const std::string_view> candidates);

// "; did you mean ...?" for a near miss, or else nothing.
std::string Suggestion(std::string_view word, const std::vector<std::string_view>& candidates);

}  // namespace swarmctl
