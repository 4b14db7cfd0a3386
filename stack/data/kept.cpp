#include "stack/data/kept.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/data/edits.hpp"

namespace swarmctl::stack {

std::string Kept::Where() const {
  return fmt::format("kept for {}{} with its local data", node,
                     cause == kGone ? ", which has left the Swarm" : "");
}

std::string Kept::HowToRelease() const {
  if (cause == kClosed) {
    return fmt::format(
        "`swarmctl undrain {0}` runs it there again, and `swarmctl drain {0} --local-data move` "
        "starts it elsewhere without its data",
        node);
  }
  return fmt::format("{}`swarmctl data use {} --node NODE` runs it on the copy that NODE has",
                     cause == kDown ? "it runs again once that node is back, and " : "",
                     Printable(service));
}

std::optional<Kept> FindKept(const Live& service, const StackTasks& stack_tasks) {
  const auto pin = EditsOn(JsonView(service.raw));
  if (!pin) return std::nullopt;
  for (const auto& id : pin->from) {
    const auto* node = stack_tasks.nodes.Find(id);
    if (node == nullptr) return Kept{service.Name(), Printable(id.text), Kept::kGone};
    // A drained node stays drained when it comes back, so that is the first thing to know.
    if (!node->MeantActive()) return Kept{service.Name(), Printable(node->hostname), Kept::kClosed};
    if (node->state == state::NodeState::kDown) {
      return Kept{service.Name(), Printable(node->hostname), Kept::kDown};
    }
  }
  return std::nullopt;
}

}  // namespace swarmctl::stack
