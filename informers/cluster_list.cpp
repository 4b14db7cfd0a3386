#include "informers/cluster_list.hpp"

#include "state/listing.hpp"

namespace swarmctl::informers {
namespace {

constexpr Duration kFullListTimeout = std::chrono::seconds(60);

}  // namespace

void ListCluster(Loop& loop, clients::Engine& engine, std::stop_token stop,
                 Callback<std::shared_ptr<state::Store>> then, state::Snapshot known) {
  const auto listing = std::make_shared<state::Listing>(std::move(known));
  const auto list = [&engine, listing, stop, then](const char* path, auto decode,
                                                   std::function<void()> next) {
    const auto add = [listing, decode](JsonView element) -> Result<void> {
      auto item = decode(element);
      if (!item) return item.error();
      listing->Add(std::move(*item));
      return {};
    };
    engine.Each({.path = path, .timeout = kFullListTimeout}, add, stop, [=](const auto& listed) {
      if (!listed) return then(listed.error());
      next();
    });
  };
  const auto index = [&loop, listing, stop, then](state::SharedVolumes shared) {
    const auto store = std::make_shared<state::Store>(std::move(shared));
    loop.Offload([listing, store] { std::move(*listing).MoveInto(*store); }, stop,
                 [store, then] { then(store); });
  };
  // Few clusters have CSI volumes, so the others are spared this request.
  const auto list_volumes = [&engine, listing, stop, index] {
    if (!listing->HasClusterVolumes()) return index({});
    engine.Call({.path = "/volumes", .timeout = kFullListTimeout}, stop, [=](const auto& reply) {
      // A broken volume plugin can fail this call. The volumes then count as local, which is safe.
      index(reply ? state::DecodeSharedVolumes(JsonView(*reply)) : state::SharedVolumes());
    });
  };
  list("/nodes", state::DecodeNode, [=] {
    list("/services", state::DecodeService,
         [=] { list("/tasks", state::DecodeTask, list_volumes); });
  });
}

}  // namespace swarmctl::informers
