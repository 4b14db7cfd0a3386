#include "informers/cluster_list.hpp"

#include <algorithm>

namespace swarmctl::informers {
namespace {

constexpr Duration kFullListTimeout = std::chrono::seconds(60);

struct Listing {
  std::vector<state::Node> nodes;
  std::vector<state::Service> services;
  state::Tasks tasks;
  state::SharedVolumes shared_volumes;
  std::shared_ptr<state::Store> store;
};

}  // namespace

void ListCluster(Loop& loop, clients::Engine& engine, std::stop_token stop,
                 Callback<std::shared_ptr<state::Store>> then) {
  const auto listing = std::make_shared<Listing>();
  const auto list = [&engine, listing, stop, then](const char* path, auto decode, auto member,
                                                   std::function<void()> next) {
    using Items = std::remove_reference_t<decltype((*listing).*member)>;
    engine.List<typename Items::value_type>({.path = path, .timeout = kFullListTimeout}, decode,
                                            stop, [=](Result<Items> items) {
                                              if (!items) return then(items.error());
                                              (*listing).*member = std::move(*items);
                                              next();
                                            });
  };
  const auto index = [&loop, listing, stop, then] {
    loop.Offload(
        [listing] {
          listing->store = std::make_shared<state::Store>(
              std::move(listing->nodes), std::move(listing->services), std::move(listing->tasks),
              std::move(listing->shared_volumes));
        },
        stop, [listing, then] { then(std::move(listing->store)); });
  };
  // Few clusters have CSI volumes, so the others are spared this request.
  const auto list_volumes = [&engine, listing, stop, index] {
    const auto has_none = [](const auto& service) { return service.cluster_volumes.empty(); };
    if (std::ranges::all_of(listing->services, has_none)) return index();
    engine.Call({.path = "/volumes", .timeout = kFullListTimeout}, stop, [=](const auto& reply) {
      // A broken volume plugin can fail this call. The volumes then count as local, which is safe.
      if (reply) listing->shared_volumes = state::DecodeSharedVolumes(JsonView(*reply));
      index();
    });
  };
  list("/nodes", state::DecodeNode, &Listing::nodes, [=] {
    list("/services", state::DecodeService, &Listing::services,
         [=] { list("/tasks", state::DecodeTask, &Listing::tasks, list_volumes); });
  });
}

}  // namespace swarmctl::informers
