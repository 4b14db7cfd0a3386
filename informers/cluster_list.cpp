#include "informers/cluster_list.hpp"

namespace swarmctl::informers {
namespace {

constexpr Duration kFullListTimeout = std::chrono::seconds(60);

struct Listing {
  std::vector<state::Node> nodes;
  std::vector<state::Service> services;
  state::Tasks tasks;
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
              std::move(listing->nodes), std::move(listing->services), std::move(listing->tasks));
        },
        stop, [listing, then] { then(std::move(listing->store)); });
  };
  list("/nodes", state::DecodeNode, &Listing::nodes, [=] {
    list("/services", state::DecodeService, &Listing::services,
         [=] { list("/tasks", state::DecodeTask, &Listing::tasks, index); });
  });
}

}  // namespace swarmctl::informers
