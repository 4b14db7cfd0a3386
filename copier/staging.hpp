#pragma once

#include <string>
#include <vector>

#include "copier/metadata.hpp"
#include "copier/tree.hpp"
#include "copier/wire.hpp"

namespace swarmctl::copier {

// In a staging folder.
inline constexpr const char* kStagedTree = "tree";
inline constexpr const char* kStagedPool = "pool";

// The copy of one place, as it is built up. Whatever it is told, it writes only inside its folder.
class Staging {
 public:
  // Hashes all that the folder has, since that may not have survived a power cut.
  Staging(int folder, std::uint64_t block);

  void GoToTop();
  // Any message about the current folder or the pool.
  void Apply(Op op, Reader& in);

  Tree& Contents() { return tree_; }
  // Roughly how much the disk has been given to write, in all.
  std::uint64_t Written() const { return written_; }

 private:
  struct Level {
    Fd fd;
    Folder* folder;
    std::string name;
  };
  using KeysByInode = std::unordered_map<ino_t, std::uint64_t>;

  KeysByInode ScanPool();
  void ScanFolder(int fd, Folder& folder, const KeysByInode& keys, std::size_t depth);

  void Dispatch(Op op, Reader& in);
  int Here() const { return *path_.back().fd; }
  // Deletes whatever has the name.
  Entry& Vacate(const std::string& name);
  void Enter(const std::string& name);
  void Put(Reader& in);
  void Link(Reader& in);
  void Open(Reader& in);
  void Write(Reader& in);
  void Punch(Reader& in);
  void Close(Reader& in);
  void PutSpecial(Reader& in);

  std::uint64_t block_;
  Fd pool_;
  Tree tree_;
  std::vector<Level> path_;
  std::uint64_t entries_ = 0;
  std::uint64_t written_ = 0;
  Fd open_fd_;
  Pooled* open_ = nullptr;
  std::string open_name_;
};

}  // namespace swarmctl::copier
