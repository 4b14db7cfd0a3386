#include "cmd/doctor/findings_view.hpp"

#include "cmd/view_parts.hpp"

namespace swarmctl::cmd {
namespace {

using operations::Findings;

struct FindingParagraph {
  const Findings::Finding* first;
  std::vector<std::string_view> subjects;
};

std::vector<FindingParagraph> GroupFindings(const Findings& report) {
  std::vector<FindingParagraph> paragraphs;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (const auto& finding : report.findings) {
    const auto [entry, fresh] =
        positions.try_emplace({finding.severity, finding.advice}, paragraphs.size());
    if (fresh) paragraphs.push_back({&finding});
    const auto& subject = finding.service.empty() ? finding.node : finding.service;
    if (!subject.empty()) paragraphs[entry->second].subjects.push_back(subject);
  }
  return paragraphs;
}

Colour SeverityColour(std::string_view severity) {
  if (severity == "error") return Colour::kRed;
  return severity == "warning" ? Colour::kYellow : Colour::kCyan;
}

}  // namespace

std::string FindingsText(const Style& style, const Findings& report) {
  std::string text;
  for (const auto& [first, subjects] : GroupFindings(report)) {
    text += fmt::format("{} {}", style.Paint(first->severity, SeverityColour(first->severity)),
                        Printable(first->reason));
    if (!subjects.empty()) text += ": " + style.Paint(Joined(subjects), Colour::kBold);
    text += fmt::format("\n  {}\n\n", Printable(first->advice));
  }
  const auto errors = report.Count("error");
  const auto warnings = report.Count("warning");
  if (errors + warnings == 0)
    return text + style.Paint("No problems found.", Colour::kGreen) + "\n";
  return text + fmt::format("{}, {}.\n", Counted(errors, "error"), Counted(warnings, "warning"));
}

}  // namespace swarmctl::cmd
