#include "base/text.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <charconv>
#include <numeric>

namespace swarmctl {
namespace {

constexpr std::size_t kLongestQuote = 200;

char Lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

struct Character {
  unsigned code = 0;
  std::size_t bytes = 0;  // Zero if it is not well-formed UTF-8.
};

Character FirstCharacter(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  const std::size_t length = lead < 0xE0 ? 2 : (lead < 0xF0 ? 3 : 4);
  if (text.size() < length) return {};
  unsigned code = lead & (0x7FU >> length);
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return {};
    code = (code << 6U) | (byte(i) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? Character() : Character{code, length};
}

bool IsControl(unsigned code) {
  const auto within = [&](unsigned first, unsigned last) { return code >= first && code <= last; };
  return code < 0x20 || within(0x7F, 0x9F) || code == 0x61C || within(0x200E, 0x200F) ||
         within(0x2028, 0x202E) || within(0x2066, 0x2069);
}

}  // namespace

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string ToLower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), Lower);
  return lower;
}

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, Lower, Lower);
}

std::optional<std::int64_t> ParseInteger(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string ValidUtf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const auto length = FirstCharacter(text).bytes;
    valid += length == 0 ? "\uFFFD" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return valid;
}

std::optional<ControlCharacter> LeadingControl(std::string_view text) {
  const auto first = text.empty() ? Character() : FirstCharacter(text);
  if (first.bytes == 0 || !IsControl(first.code)) return std::nullopt;
  return ControlCharacter{first.code, first.bytes};
}

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    auto [code, length] = FirstCharacter(text);
    if (length == 0 || IsControl(code)) {
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
      length = 1;
    } else {
      printable += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return printable;
}

std::string Quote(std::string_view text) {
  return fmt::format("\"{}{}\"", Printable(text.substr(0, kLongestQuote)),
                     text.size() > kLongestQuote ? "..." : "");
}

std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (Lower(letter) == Lower(b[j - 1]) ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::optional<std::string_view> Nearest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  if (candidates.empty()) return std::nullopt;
  word = word.substr(0, kLongestQuote);
  return *std::ranges::min_element(candidates, {},
                                   [&](std::string_view name) { return EditDistance(word, name); });
}

std::optional<std::string_view> NearMiss(std::string_view word,
                                         std::span<const std::string_view> candidates) {
  const auto nearest = Nearest(word, candidates);
  if (!nearest || word.size() > kLongestQuote) return std::nullopt;
  // Two swapped letters are two edits.
  const std::size_t slips = word.size() < 4 ? 1 : std::max<std::size_t>(2, word.size() / 4);
  return EditDistance(word, *nearest) <= slips ? nearest : std::nullopt;
}

std::string Suggestion(std::string_view word, const std::vector<std::string_view>& candidates) {
  const auto meant = NearMiss(word, candidates);
  return meant ? fmt::format("; did you mean {}?", Quote(*meant)) : "";
}

}  // namespace swarmctl
