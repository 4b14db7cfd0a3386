#include "cmd/operator/drain_request.hpp"

#include <fmt/format.h>
#include <istream>
#include <ostream>

#include "base/text.hpp"
#include "clients/http.hpp"

namespace swarmctl::cmd {

std::string DrainQuery(const planning::DrainOptions& options) {
  std::vector<std::string> fields;
  if (options.timeout) {
    fields.push_back("timeout=" + clients::PercentEncode(FormatDuration(*options.timeout)));
  }
  if (options.local_data) fields.push_back(fmt::format("local_data={}", Name(*options.local_data)));
  if (options.purpose.force) fields.emplace_back("force=true");
  for (const auto& node : options.with) fields.push_back("with=" + clients::PercentEncode(node));
  return fields.empty() ? "" : fmt::format("?{}", fmt::join(fields, "&"));
}

DataInPlan::DataInPlan(JsonView plan) {
  for (const auto entry : plan["local_data"].Items()) {
    const auto service = entry["service"].Text();
    const auto data = entry["data"].Text();
    if (!entry["decided"].Flag()) {
      // An anonymous volume cannot wait, so there is nothing to choose. Only --force accepts its
      // loss.
      if (!entry["anonymous"].Flag())
        undecided.push_back(fmt::format("{} has local data: {}", service, data));
    } else if (!entry["kept"].Flag() && plan["refusals"].Array().empty()) {
      left_behind.push_back(
          fmt::format("{} will start elsewhere without its data: {}", service, data));
    }
  }
}

Error UndecidedError(const DataInPlan& data) {
  return {fmt::format(
      "nothing was drained: {}. With --local-data keep such a service stops, and waits for its "
      "node; with --local-data move it starts elsewhere, without the data. The label "
      "swarmctl.local-data decides for one service, and SWARMCTL_LOCAL_DATA for all",
      fmt::join(data.undecided, "; "))};
}

std::optional<state::LocalData> AskAboutLocalData(std::istream& answers, std::ostream& questions) {
  questions << "  keep    Stop such a service until its node is back\n"
               "  move    Start it elsewhere, without its data\n"
               "  cancel  Drain nothing\n";
  for (std::string line;
       questions << "keep, move or cancel? " << std::flush && std::getline(answers, line);) {
    const auto word = ToLower(Trim(line));
    if (word.empty()) continue;
    if (std::string_view("keep").starts_with(word)) return state::LocalData::kKeep;
    if (std::string_view("move").starts_with(word)) return state::LocalData::kMove;
    if (std::string_view("cancel").starts_with(word)) break;
  }
  return std::nullopt;
}

}  // namespace swarmctl::cmd
