#include "stack/files/templates.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.hpp"

namespace swarmctl::stack {
namespace {

constexpr auto kTemplateFields = std::to_array<std::string_view>(
    {".", ".Service", ".Service.ID", ".Service.Name", ".Node", ".Node.ID", ".Node.Hostname",
     ".Node.Platform", ".Node.Platform.Architecture", ".Node.Platform.OS", ".Task", ".Task.ID",
     ".Task.Name", ".Task.Slot"});

constexpr auto kTemplateFunctions = std::to_array<std::string_view>(
    {"and",  "call",  "eq",     "false",   "ge",    "gt",   "html",    "index",
     "join", "js",    "le",     "len",     "lt",    "ne",   "nil",     "not",
     "or",   "print", "printf", "println", "slice", "true", "urlquery"});

// After one of these, a field may be of something else, or may never be reached.
constexpr auto kTemplateKeywords =
    std::to_array<std::string_view>({"block", "define", "if", "range", "template", "with"});

}  // namespace

bool IsBrokenTemplate(std::string_view text) {
  for (auto open = text.find("{{"); open != std::string_view::npos; open = text.find("{{")) {
    const auto close = text.find("}}", open + 2);
    if (close == std::string_view::npos) return true;
    auto action = text.substr(open + 2, close - open - 2);
    text.remove_prefix(close + 2);
    if (action.starts_with("- ")) action.remove_prefix(1);
    action = Trim(action);
    if (action.empty()) return true;
    const std::string_view word(action.begin(), std::ranges::find_if(action, [](unsigned char c) {
                                  return std::isalnum(c) == 0 && c != '.' && c != '_';
                                }));
    if (std::ranges::count(kTemplateKeywords, word) > 0) return false;
    const bool field = word.starts_with('.') && (word.size() == 1 || std::isdigit(word[1]) == 0);
    if (field && !word.starts_with(".Service.Labels") &&
        std::ranges::count(kTemplateFields, word) == 0) {
      return true;
    }
    if (!word.empty() && std::isalpha(word[0]) != 0 &&
        std::ranges::count(kTemplateFunctions, word) == 0) {
      return true;
    }
    // A string or a comment may hold braces of its own.
    if (action.find_first_of("\"'`*") != std::string_view::npos) return false;
  }
  return false;
}

}  // namespace swarmctl::stack
