#include "stack/kept.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "state/move_record.hpp"

namespace swarmctl::stack {

std::string Kept::Where() const { return fmt::format("kept for {} with its local data", node); }

std::string Kept::HowToRelease() const {
  return fmt::format(
      "`swarmctl undrain {0}` runs it there again, and `swarmctl drain {0} --local-data move` "
      "starts it elsewhere without its data",
      node);
}

std::optional<Kept> FindKept(const Live& service, const StackTasks& stack_tasks) {
  const auto move = state::ReadMove(JsonView(service.raw));
  if (!move || !*move || (*move)->record.step != state::MoveStep::kKeep) return std::nullopt;
  const auto& from = (*move)->record.from;
  if (from.empty()) return Kept{"NODE"};
  const auto known = stack_tasks.hostnames.find(from.front().text);
  return Kept{Printable(known == stack_tasks.hostnames.end() ? from.front().text : known->second)};
}

}  // namespace swarmctl::stack
