#include "operations/inspect/store.hpp"

#include "informers/cluster_list.hpp"
#include "planning/data/observe.hpp"
#include "planning/drain/request.hpp"

namespace swarmctl::operations {

Result<std::shared_ptr<state::Store>> ReadStore(
    clients::BlockingEngine& engine, std::optional<state::DataRules> rules,
    const std::shared_ptr<informers::ImageCache>& images) {
  auto& loop = engine.EventLoop();
  auto store = loop.Await<std::shared_ptr<state::Store>>([&](auto stop, auto then) {
    informers::ListClusterAndData(loop, engine.Async(), stop, then, std::move(rules), images);
  });
  if (store) planning::CatchUpOnData(**store);
  return store;
}

Result<state::Store> ReadNodesOnly(clients::BlockingEngine& engine) {
  auto nodes = engine.ListDecoded("/nodes", state::DecodeNode);
  if (!nodes) return nodes.error();
  return state::Store(std::move(*nodes), {}, {});
}

Result<const state::Node*> NodeNamed(const state::Store& store, const std::string& name) {
  const auto found = ResolveTarget(store, planning::Named{name});
  if (const auto* refusal = std::get_if<planning::Refused>(&found)) return Error{refusal->message};
  return store.Find(std::get<state::NodeId>(found));
}

}  // namespace swarmctl::operations
