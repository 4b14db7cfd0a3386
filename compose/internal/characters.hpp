#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

namespace swarmctl::compose {

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool IsWordCharacter(char c) { return IsLetter(c) || IsDigit(c) || c == '_'; }

inline bool IsDigits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, IsDigit);
}

// What a manifest may call a service, volume, secret or config.
inline bool IsKeyName(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return IsWordCharacter(c) || c == '.' || c == '-';
  });
}

struct Halves {
  std::string_view before;
  std::optional<std::string_view> after;  // Nothing if the separator is absent.
};

// Splits at the first separator.
inline Halves Cut(std::string_view text, char separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

}  // namespace swarmctl::compose
