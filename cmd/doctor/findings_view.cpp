#include "cmd/doctor/findings_view.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::cmd {
namespace {

struct FindingParagraph {
  JsonView first;
  std::vector<std::string_view> subjects;
};

std::vector<FindingParagraph> GroupFindings(JsonView findings) {
  std::vector<FindingParagraph> paragraphs;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (const auto finding : findings.Items()) {
    const auto [entry, fresh] = positions.try_emplace(
        {finding["severity"].Text(), finding["advice"].Text()}, paragraphs.size());
    if (fresh) paragraphs.push_back({finding});
    const auto subject = finding[finding["service"].Text().empty() ? "node" : "service"].Text();
    if (!subject.empty()) paragraphs[entry->second].subjects.push_back(subject);
  }
  return paragraphs;
}

Colour SeverityColour(std::string_view severity) {
  if (severity == "error") return Colour::kRed;
  return severity == "warning" ? Colour::kYellow : Colour::kCyan;
}

std::string FindingsSummary(const Style& style, JsonView report) {
  const auto errors = CountFindings(report, "error");
  const auto warnings = CountFindings(report, "warning");
  if (errors + warnings == 0) return style.Paint("No problems found.", Colour::kGreen);
  return fmt::format("{} error{}, {} warning{}.", errors, errors == 1 ? "" : "s", warnings,
                     warnings == 1 ? "" : "s");
}

}  // namespace

std::int64_t CountFindings(JsonView report, std::string_view severity) {
  return std::ranges::count(report["findings"].Items(), severity,
                            [](JsonView finding) { return finding["severity"].Text(); });
}

std::string FindingsText(const Style& style, JsonView report) {
  std::string text;
  for (const auto& [first, subjects] : GroupFindings(report["findings"])) {
    const auto severity = first["severity"].Text();
    text += fmt::format("{} {}", style.Paint(severity, SeverityColour(severity)),
                        Printable(first["reason"].Text()));
    if (!subjects.empty())
      text += ": " + style.Paint(fmt::to_string(fmt::join(subjects, ", ")), Colour::kBold);
    text += fmt::format("\n  {}\n\n", Printable(first["advice"].Text()));
  }
  return text + FindingsSummary(style, report) + "\n";
}

}  // namespace swarmctl::cmd
