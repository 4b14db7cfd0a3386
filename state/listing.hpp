#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "state/store.hpp"

namespace swarmctl::state {

// Gathers the Engine's lists while they stream in. Each object goes straight to where the store
// will keep it, because lists that are held whole and then indexed need twice the memory.
class Listing {
 public:
  void Add(Node node);
  void Add(Service service);
  // It is dropped unless its service was added before it.
  void Add(Task task);

  bool HasClusterVolumes() const;
  void MoveInto(Store& store) &&;

 private:
  std::vector<std::shared_ptr<const Node>> nodes_;
  std::unordered_map<std::string, std::shared_ptr<Workload>> workloads_;
};

}  // namespace swarmctl::state
