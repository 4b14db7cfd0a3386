#include "compose/internal/env_file.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/interpolate.hpp"

namespace swarmctl::compose {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// The lines, whichever of LF, CRLF and CR ends them. None if the file is not UTF-8 text.
std::vector<std::string_view> TextLines(const Source& file, Report& report) {
  std::string_view text = file.text;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    report.Fail({file.name, 1}, "the file is UTF-16; save it as UTF-8");
    return {};
  }
  auto lines = Split(text, text.find('\n') == std::string_view::npos ? '\r' : '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    auto& line = lines[i];
    // Files joined with cat have a mark in the middle.
    while (line.starts_with(kByteOrderMark)) line.remove_prefix(kByteOrderMark.size());
    while (line.ends_with('\r')) line.remove_suffix(1);
    if (ValidUtf8(line) != line || line.find('\0') != std::string_view::npos) {
      report.Fail({file.name, i + 1}, "not UTF-8 text; save the file as UTF-8");
      return {};
    }
  }
  return lines;
}

std::string_view SkipBlanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

// Nothing for a blank line or a comment.
std::optional<Halves> SplitAssignment(std::string_view line) {
  line = SkipBlanks(line);
  if (line.empty() || line.starts_with('#')) return std::nullopt;
  if (line.starts_with("export ") || line.starts_with("export\t")) {
    line = SkipBlanks(line.substr(std::string_view("export").size()));
  }
  return Cut(line, '=');
}

// The message leaves the line out: it may be a stray piece of a password.
bool CheckName(std::string_view name, const Place& place, Report& report) {
  const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
  if (!name.empty() && !has(" ") && !has("\t") && !has("\u00A0") && !has("\u200B")) return true;
  report.Fail(place, "expected NAME=value, with no space, visible or not, in the name");
  return false;
}

bool StartsWithQuote(std::string_view text) {
  return text.starts_with('"') || text.starts_with('\'');
}

// What a backslash and `c` stand for between double quotes, still to be interpolated.
std::string Unescape(char c) {
  switch (c) {
    case 'n':
      return "\n";
    case 'r':
      return "\r";
    case 't':
      return "\t";
    case '$':
      return "$$";
    case '"':
    case '\\':
      return {c};
    default:
      return {'\\', c};
  }
}

// Reads a quoted value, which may run on over later lines; `row` ends on its last.
Result<std::string> ReadQuoted(std::string_view text, const std::vector<std::string_view>& lines,
                               std::size_t& row) {
  const char quote = text[0];
  text.remove_prefix(1);
  std::string value;
  for (;;) {
    for (std::size_t i = 0; i < text.size(); ++i) {
      const char next = i + 1 < text.size() ? text[i + 1] : '\0';
      if (text[i] == quote) {
        const auto rest = SkipBlanks(text.substr(i + 1));
        if (rest.empty() || rest.starts_with('#')) return value;
        return Error{"there is text after the closing quote"};
      }
      if (text[i] == '\\' && next != '\0' && (quote == '"' || next == quote)) {
        value += quote == '"' ? Unescape(next) : "'";
        ++i;
      } else {
        value += text[i];
      }
    }
    if (row + 1 == lines.size()) return Error{"the quote is never closed"};
    text = lines[++row];
    value += '\n';
  }
}

Result<Interpolated> ReadDotenvValue(std::string_view text,
                                     const std::vector<std::string_view>& lines, std::size_t& row,
                                     const Variables& scope) {
  const auto start = SkipBlanks(text);
  if (start.starts_with("\u201C") || start.starts_with("\u2018")) {
    return Error{"the value starts with a typographic quote; use \" or '"};
  }
  auto value = StartsWithQuote(start)
                   ? ReadQuoted(start, lines, row)
                   : std::string(Trim(text.substr(0, std::min(text.find(" #"), text.find("\t#")))));
  if (!value) return value.error();
  if (start.starts_with('\'')) return Interpolated{std::move(*value)};
  return Interpolate(*value, scope);
}

Variables ParseDotenv(const Source& file, const Variables& known, const Variables& earlier_files,
                      bool of_service, Report& report) {
  constexpr auto kUnset =
      "the value names a variable that is not set; single quotes keep a $ as it is";
  Variables variables;
  Variables scope = known;
  scope.insert(earlier_files.begin(), earlier_files.end());
  std::size_t bytes = 0;
  const auto lines = TextLines(file, report);
  for (std::size_t row = 0; row < lines.size(); ++row) {
    const Place place{file.name, row + 1};
    const auto assignment = SplitAssignment(lines[row]);
    if (!assignment) continue;
    const std::string name(Trim(assignment->before));
    if (!CheckName(name, place, report)) continue;
    if (!assignment->after) {
      if (of_service && known.contains(name)) variables[name] = known.at(name);
      continue;
    }
    const auto value = ReadDotenvValue(*assignment->after, lines, row, scope);
    bytes += value ? value->text.size() : 0;
    if (!value) {
      report.Fail(place, value.error().message);
    } else if (bytes > kMostText) {
      report.Fail(place, fmt::format("more than {} bytes once variables are expanded", kMostText));
      break;
    } else if (!value->unset.empty() && !of_service) {
      report.Fail(place, kUnset);
    } else {
      if (!value->unset.empty()) report.Warn(place, kUnset);
      variables[name] = value->text;
      if (!known.contains(name)) scope[name] = value->text;
    }
  }
  return variables;
}

}  // namespace

Variables ParseServiceEnvFile(const Source& file, const Variables& known, bool raw,
                              Report& report) {
  Variables variables;
  const auto lines = TextLines(file, report);
  for (std::size_t row = 0; row < lines.size(); ++row) {
    const Place place{file.name, row + 1};
    const auto assignment = SplitAssignment(lines[row]);
    if (!assignment || !CheckName(assignment->before, place, report)) continue;
    const auto [name, value] = *assignment;
    const auto outer = known.find(name);
    if (!value) {
      if (outer != known.end()) variables[std::string(name)] = outer->second;
      continue;
    }
    variables[std::string(name)] = *value;
    if (raw) continue;
    if (value->empty() && outer != known.end() && !outer->second.empty()) {
      report.Warn(place, "this stays empty; docker stack deploy would fill it from the host");
    } else if (StartsWithQuote(*value) && value->ends_with(value->front())) {
      report.Warn(place, "the quotes are part of the value, as with docker stack deploy");
    } else if (value->find(" #") != std::string_view::npos) {
      report.Warn(place,
                  "the # and what follows are part of the value, as with docker stack deploy");
    } else if (Trim(*value) != *value) {
      report.Warn(place, "the outer spaces are part of the value, as with docker stack deploy");
    }
  }
  return variables;
}

Variables ParseComposeEnvFile(const Source& file, const Variables& known,
                              const Variables& earlier_files, Report& report) {
  return ParseDotenv(file, known, earlier_files, true, report);
}

Result<Variables> ParseVariables(const Source& file, const Variables& known,
                                 const Variables& earlier_files) {
  Report report;
  auto variables = ParseDotenv(file, known, earlier_files, false, report);
  if (report.Failed()) return report.Failure();
  return variables;
}

}  // namespace swarmctl::compose
