#include "copier/inventory.hpp"

#include "copier/limits.hpp"

namespace swarmctl::copier {
namespace {

// A folder's own metadata is left out. It is cheap to send again.
void SendFolderInventory(Channel& channel, const Folder& folder) {
  for (const Entry& entry : folder.entries) {
    if (entry.kind == Kind::kFolder) {
      channel.Send(Op::kEnter, folder.NameOf(entry));
      SendFolderInventory(channel, *entry.folder);
      channel.Send(Op::kLeave);
    } else if (entry.kind == Kind::kWhole || entry.kind == Kind::kPooled) {
      channel.Send(Op::kHasEntry, folder.NameOf(entry), entry.kind == Kind::kPooled, entry.sum);
    }
  }
}

}  // namespace

void SendInventory(Channel& channel, std::size_t place, const Tree& tree) {
  channel.Send(Op::kPlace, place);
  for (const auto& [key, file] : tree.pool) {
    channel.Send(Op::kHasPooled, key, file.size, file.sum);
    const std::string_view table(reinterpret_cast<const char*>(file.blocks.data()),
                                 file.blocks.size() * sizeof(Hash));
    constexpr std::size_t kPart = 4096 * sizeof(Hash);
    for (std::size_t at = 0; at < table.size(); at += kPart)
      channel.Send(Op::kHasBlocks, table.substr(at, kPart));
  }
  SendFolderInventory(channel, tree.top);
}

void InventoryReader::Apply(Op op, Reader& in) {
  if (op == Op::kPlace) {
    tree_ = &trees_[in.Number(trees_.size() - 1)];
    path_ = {&tree_->top};
    return;
  }
  Expect(tree_ != nullptr, "a list of no place");
  switch (op) {
    case Op::kEnter: {
      Expect(path_.size() <= kMostDepth, "folders that are too deep");
      Entry& entry = path_.back()->Ensure(in.Name());
      entry.Become(Kind::kFolder);
      return path_.push_back(entry.folder.get());
    }
    case Op::kLeave:
      Expect(path_.size() > 1, "a step out of the top folder");
      path_.back()->Tidy();
      return path_.pop_back();
    case Op::kHasEntry: {
      Entry& entry = path_.back()->Ensure(in.Name());
      const Kind kind = in.Number(1) == 1 ? Kind::kPooled : Kind::kWhole;
      return entry.Become(kind, in.TakeHash());
    }
    case Op::kHasPooled: {
      Pooled& file = tree_->pool[in.Number()];
      tree_->Resize(file, in.Number(), block_);
      file.sum = in.TakeHash();
      missing_blocks_ = file.blocks;
      return;
    }
    case Op::kHasBlocks:
      for (Reader hashes(in.Bytes()); !hashes.AtEnd();
           missing_blocks_ = missing_blocks_.subspan(1)) {
        Expect(!missing_blocks_.empty(), "more blocks than the file has");
        missing_blocks_[0] = hashes.TakeHash();
      }
      return;
    default:
      Expect(false, "an unknown message");
  }
}

}  // namespace swarmctl::copier
