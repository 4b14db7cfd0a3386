#pragma once

#include <memory>
#include <set>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "state/store.hpp"

namespace swarmctl::state {

// Gathers the Engine's lists while they stream in. Each object goes straight to where the store
// will keep it, because lists that are held whole and then indexed need twice the memory. For the
// same reason, a workload that has not changed since the last list is shared with that list.
class Listing {
 public:
  explicit Listing(Snapshot known = {}) : known_(std::move(known.workloads)) {}

  void Add(Node node);
  void Add(Service service);
  // It is dropped unless its service was added before it.
  void Add(Task task);

  bool HasClusterVolumes() const { return has_cluster_volumes_; }
  std::set<std::string> ImageNames() const;
  void MoveInto(Store& store) &&;

 private:
  struct Entry {
    std::shared_ptr<const Workload> known;  // The key's text is in this, if it is set.
    std::size_t same_tasks = 0;             // How many of its tasks the list has repeated so far.
    std::shared_ptr<Workload> changed;      // Set from the first difference on.

    Workload& Changed();
  };

  std::vector<std::shared_ptr<const Workload>> known_;  // In ID order.
  std::vector<std::shared_ptr<const Node>> nodes_;
  std::unordered_map<std::string_view, Entry> workloads_;
  bool has_cluster_volumes_ = false;
};

}  // namespace swarmctl::state
