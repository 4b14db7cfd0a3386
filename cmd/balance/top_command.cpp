#include "cmd/commands.hpp"
#include "cmd/view_parts.hpp"
#include "operations/inspect/top.hpp"

namespace swarmctl::cmd {
namespace {

using operations::Top;

// Appends the four columns that nodes and services share.
Row WithAmounts(Row row, const std::optional<Top::Amount>& used, const Top::Amount& reserved) {
  const auto bytes = [](const Top::Amount& amount) {
    return BytesText(static_cast<double>(amount.memory_bytes));
  };
  const auto share = [](std::optional<double> percent) {
    return percent ? fmt::format(" ({:.0f}%)", *percent) : "";
  };
  const Cell unknown("no data", Colour::kYellow);
  row.insert(row.end(),
             {used ? Cell(bytes(*used) + share(used->memory_percent)) : unknown,
              Cell(reserved.memory_bytes > 0 ? bytes(reserved) : "-"),
              used ? Cell(fmt::format("{:.2f}{}", used->cpus, share(used->cpu_percent))) : unknown,
              Cell(reserved.cpus > 0 ? fmt::format("{:.2f}", reserved.cpus) : "-")});
  return row;
}

std::string TopText(const Style& style, const Top& top) {
  const auto node_row = [](const Top::Node& node) {
    return WithAmounts({node.hostname}, node.used, node.reserved);
  };
  const auto service_row = [](const Top::Service& one) {
    auto row = WithAmounts({one.service, NumberCell(one.tasks)}, one.used, one.reserved);
    row.emplace_back(Joined(one.flags), Colour::kYellow);
    return row;
  };
  return Paragraphs(
      {TableOf(style, top.nodes, {"NODE", "MEMORY", "RESERVED", "CPUS", "RESERVED"}, node_row),
       TableOf(style, top.services,
               {"SERVICE", "TASKS", "MEMORY EACH", "RESERVED", "CPUS EACH", "RESERVED", "FLAGS"},
               service_row)});
}

}  // namespace

int RunTop(const Invocation& call) {
  return call.WithEngine([&](auto& engine, Terminal& /*terminal*/) {
    const auto top = operations::ReadTop(engine);
    if (!top)
      return Fail({fmt::format("cannot read from {}: {}", engine.Name(), top.error().message)});
    call.Show(*top, TopText);
    return top->time ? kExitSuccess
                     : Fail({"no agent has reported to a running controller lately; see swarmctl "
                             "install --agent"});
  });
}

}  // namespace swarmctl::cmd
