#include "cmd/data/copy_views.hpp"

#include "cmd/view_parts.hpp"

namespace swarmctl::cmd {
namespace {

std::string SizeText(std::int64_t bytes) { return BytesText(static_cast<double>(bytes)); }

std::string_view StepInWords(std::string_view step) {
  if (step == "stopping") return "stopping the service";
  if (step == "last-pass") return "copying the last changes";
  if (step == "starting") return "starting the service";
  if (step == "recalling") return "stopping the service, to see which copy is the true one";
  if (step == "proving") return "checking that the service stays up";
  return step;
}

}  // namespace

std::string CopyProgressText(const reconcilers::Status::Copy& copy) {
  std::string text(StepInWords(copy.step));
  if (copy.step == "copying" && copy.bytes > 0) {
    text = fmt::format("{} {} of {}, {}/s",
                       Bar(static_cast<double>(copy.bytes_done), static_cast<double>(copy.bytes)),
                       SizeText(copy.bytes_done), SizeText(copy.bytes), SizeText(copy.rate));
  }
  if (copy.expected_pause > Duration() && (copy.step == "copying" || copy.step == "stopping"))
    text += fmt::format("; expected pause {:.1f}s", Seconds(copy.expected_pause));
  return copy.waits_for.empty() ? text : text + "; waiting: " + copy.waits_for;
}

std::string CopyResultText(const Style& style, const reconcilers::Status::Copy& copy) {
  const auto outcome =
      copy.Moved() ? fmt::format("Moved {} from {} to {}{}, with a pause of {:.1f}s",
                                 Joined(copy.services), copy.from, copy.to,
                                 copy.files > 0 ? ", and " + SizeText(copy.bytes) + " of data" : "",
                                 Seconds(copy.pause))
                   : copy.problem;
  return Remarks(style, "Note:", copy.notes) +
         (outcome.empty()
              ? ""
              : style.Paint(outcome, copy.Moved() ? Colour::kPlain : Colour::kRed) + "\n");
}

std::string OldCopiesTable(const Style& style, const std::vector<operations::OldCopyReport>& old) {
  return TableOf(style, old, {"OLD COPY OF", "ON", "SIZE", "IN THE FOLDER", "NOTE"}, [](auto& one) {
    return Row{Joined(one.volumes), one.node, SizeText(one.bytes), one.folder,
               Cell(one.pending, Colour::kYellow)};
  });
}

void CopyProgress::Show(const std::vector<reconcilers::Status::Copy>& copies) {
  for (const auto& copy : copies) {
    if (copy.step == "waiting" || copy.step == "ending") continue;
    const auto line = Printable(
        fmt::format("  {} to {}: {}", Joined(copy.services), copy.to, CopyProgressText(copy)));
    const bool redraws = StdoutIsTerminal() && copy.step == "copying";
    const auto tenth = redraws ? 0 : copy.bytes_done * 10 / std::max<std::int64_t>(copy.bytes, 1);
    const auto stage = fmt::format("{} {} {}", copy.step, copy.step == "copying" ? tenth : 0,
                                   redraws ? "" : copy.waits_for);
    const bool news = std::exchange(stages_[copy.id], stage) != stage;
    if (news) EndLine();
    if (redraws) {
      terminal_.Say("\r\x1b[K" + line);
      in_line_ = true;
    } else if (news) {
      terminal_.Say(line + "\n");
    }
  }
  if (copies.empty()) EndLine();
}

void CopyProgress::EndLine() {
  if (std::exchange(in_line_, false)) terminal_.Say("\n");
}

}  // namespace swarmctl::cmd
