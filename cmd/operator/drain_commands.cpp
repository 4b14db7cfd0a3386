#include <iostream>

#include "cmd/commands.hpp"
#include "cmd/data/copy_views.hpp"
#include "cmd/operator/views.hpp"
#include "cmd/view_parts.hpp"

namespace swarmctl::cmd {
namespace {

// Asks until it gets an answer. Nothing means cancel, which the end of the input does too.
std::optional<state::LocalData> AskAboutLocalData(std::istream& answers, std::ostream& questions) {
  questions << "  copy    Move such a service together with its data, with a short pause\n"
               "  keep    Stop it until its node is back\n"
               "  move    Start it elsewhere, without its data\n"
               "  cancel  Drain nothing\n";
  for (std::string line;
       questions << "copy, keep, move or cancel? " << std::flush && std::getline(answers, line);) {
    const auto word = ToLower(Trim(line));
    if (word.empty()) continue;
    if (std::string_view("keep").starts_with(word)) return state::LocalData::kKeep;
    if (std::string_view("move").starts_with(word)) return state::LocalData::kMove;
    if (std::string_view("cancel").starts_with(word)) break;
    if (std::string_view("copy").starts_with(word)) return state::LocalData::kCopy;
  }
  return std::nullopt;
}

json::object NodeError(const std::string& node, const Error& error) {
  return {{"node", ValidUtf8(node)}, {"error", ValidUtf8(error.message)}};
}

// In the shape that the answers would have had.
int FailForNodes(const Invocation& call, const std::vector<std::string>& nodes,
                 const Error& error) {
  json::array errors;
  for (const auto& node : nodes) errors.push_back(NodeError(node, error));
  if (call.as_json) PrintJson(nodes.size() > 1 ? json::value(errors) : errors.front());
  return Fail(error);
}

int ShowDrains(const Invocation& call, const std::vector<std::string>& nodes,
               const operations::DrainAnswers& answers) {
  const bool several = nodes.size() > 1;
  if (!several && !answers.front()) return FailForNodes(call, nodes, answers.front().error());
  json::array reports;
  std::set<std::string> said;
  bool drained = true;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto& answer = answers.at(i);
    drained = drained && answer && answer->status == reconcilers::DrainStatus::kDrained;
    reports.push_back(answer ? Encode(*answer) : NodeError(nodes[i], answer.error()));
    if (answer && !call.as_json) Print(DrainText(call.Look(), *answer));
    // Nodes that were refused together have one reason.
    if (!answer && said.insert(answer.error().message).second)
      Complain(nodes[i] + ": " + answer.error().message);
  }
  if (call.as_json) PrintJson(several ? json::value(reports) : reports.front());
  return drained ? kExitSuccess : kExitFailure;
}

std::string_view AfterRetirement(const reconcilers::DrainReport& report) {
  if (operations::IsRetired(report))
    return "  Its entry is removed once it has left the Swarm or is down.\n";
  return report.put_back
             ? "  Do not remove the machine: it is not retired.\n"
             : "  Do not remove the machine yet. swarmctl undrain takes the retirement back.\n";
}

}  // namespace

int RunDrain(const Invocation& call, const std::vector<std::string>& nodes,
             const planning::DrainOptions& options, bool yes) {
  return call.WithLeader([&](operations::Leader& leader, Terminal& terminal) {
    operations::DrainCommand command{nodes, options};
    if (!yes && CanAsk())
      command.ask_about_data = [] { return AskAboutLocalData(std::cin, std::cerr); };
    NewLines lines(terminal);
    CopyProgress copies(terminal);
    const auto answers = Drain(leader, command, terminal, {[&](const Status& status) {
                                 copies.Show(status.copies);
                                 lines.Show(ProgressLines(status));
                               }});
    copies.EndLine();
    return answers ? ShowDrains(call, nodes, *answers) : FailForNodes(call, nodes, answers.error());
  });
}

int RunUndrain(const Invocation& call, const std::string& node) {
  return call.WithLeader([&](operations::Leader& leader, Terminal& /*terminal*/) {
    const auto report = operations::AnswerOf<reconcilers::UndrainReport>(
        leader.Ask({state::Request::Command::kUndrain, {node}}, {}));
    if (!report) return FailForNodes(call, {node}, report.error());
    call.Show(*report, [](const Style& style, const auto& undone) {
      return fmt::format("{}: {}\n", Printable(undone.hostname),
                         style.Paint(undone.availability, Colour::kGreen));
    });
    return kExitSuccess;
  });
}

int RunRetire(const Invocation& call, const operations::RetireCommand& command) {
  return call.WithEngine([&](auto& engine, Terminal& terminal) {
    CopyProgress copies(terminal);
    const auto answers = operations::Retire(
        engine, command, terminal, {[&](const Status& status) { copies.Show(status.copies); }});
    copies.EndLine();
    if (!answers) {
      if (call.as_json)
        PrintJson(
            {{"retired", false}, {"error", answers.error().message}, {"nodes", json::array()}});
      return Fail(answers.error());
    }
    json::array reports;
    for (const auto& answer : *answers) {
      reports.push_back(answer ? Encode(*answer) : json::object{{"error", answer.error().message}});
      if (!answer) Complain(answer.error().message);
      if (answer && !call.as_json)
        Print(DrainText(call.Look(), *answer).append(AfterRetirement(*answer)));
    }
    const bool retired = std::ranges::all_of(*answers, operations::IsRetired);
    json::object result{{"retired", retired}, {"nodes", std::move(reports)}};
    // A refusal reads the same whether the command or the leader has found its cause.
    if (!answers->empty() && std::ranges::none_of(*answers, [](auto& one) { return bool(one); }))
      result["error"] = answers->front().error().message;
    if (call.as_json) PrintJson(result);
    return retired ? kExitSuccess : kExitFailure;
  });
}

}  // namespace swarmctl::cmd
