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
  return fields.empty() ? "" : fmt::format("?{}", fmt::join(fields, "&"));
}

void DataLeftBehind::Add(std::string_view node, JsonView plan) {
  for (const auto entry : plan["local_data"].Items()) {
    if (entry["kept"].Flag()) continue;
    lines.push_back(fmt::format("{} will start elsewhere without its data on {}: {}",
                                entry["service"].Text(), node, entry["data"].Text()));
    undecided = undecided || !entry["decided"].Flag();
  }
}

std::optional<state::LocalData> AskAboutLocalData(std::istream& answers, std::ostream& questions) {
  questions
      << "  keep    Stop such a service until its node is back, unless a label says to move it\n"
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
