#pragma once

#include <span>
#include <vector>

#include "copier/channel.hpp"
#include "copier/tree.hpp"

// Each connection begins with the receiver's list of what it has, so nothing is sent twice.
namespace swarmctl::copier {

void SendInventory(Channel& channel, std::size_t place, const Tree& tree);

class InventoryReader {
 public:
  InventoryReader(std::vector<Tree>& trees, std::uint64_t block) : trees_(trees), block_(block) {}

  void Apply(Op op, Reader& in);

 private:
  std::vector<Tree>& trees_;
  std::uint64_t block_;
  Tree* tree_ = nullptr;
  std::vector<Folder*> path_;
  std::span<Hash> missing_blocks_;
};

}  // namespace swarmctl::copier
