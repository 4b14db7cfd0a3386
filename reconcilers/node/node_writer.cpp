#include "reconcilers/node/node_writer.hpp"

namespace swarmctl::reconcilers {

void WriteNode(const Context& context, const state::NodeId& id, NodeChoice choose,
               std::stop_token stop, Callback<void> then) {
  const auto edit = [&context, choose = std::move(choose)](
                        JsonView document) -> Result<std::optional<json::object>> {
    const auto node = state::DecodeNode(document);
    if (!node) return node.error();
    if (const auto allowed = context.MayWrite(); !allowed) return allowed.error();
    const auto wanted = choose(*node);
    if (wanted == SpecOf(*node)) return std::optional<json::object>();
    if (!node->unreadable.empty()) return Error{"the node's " + node->unreadable};
    auto spec = document["Spec"].Object();
    state::EncodeNodeSpec(wanted.availability, wanted.records, spec);
    return std::optional(std::move(spec));
  };
  context.board.unsettled.insert(id);
  context.engine.EditNode(id, edit, stop, [&context, id, stop, then](const Result<void>& written) {
    if (!written && written.error().kind != ErrorKind::kNotFound) return then(written);
    context.cluster.ReadNode(id, stop, [&context, id, then](const Result<void>& read) {
      if (read) context.board.unsettled.erase(id);
      then(read);
    });
  });
}

}  // namespace swarmctl::reconcilers
