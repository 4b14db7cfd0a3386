#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "copier/blocks.hpp"
#include "copier/channel.hpp"
#include "copier/metadata.hpp"
#include "copier/place.hpp"
#include "copier/tree.hpp"
#include "copier/watcher.hpp"

namespace swarmctl::copier {

// The data has outgrown its block size, so the copy goes on with a larger one.
struct Outgrown : Lost {
  Outgrown() : Lost("the data has grown") {}
};

// What the sources of one connection share with the sender.
struct Outlet {
  Channel& channel;
  std::uint64_t block;
  WallTime copy_began;
  Duration longest_write;
  // Called often, where the tree and the messages agree. It throws to end the pass.
  std::function<void()> checkpoint;
  std::uint64_t bytes_read = 0;
  std::uint64_t bytes_changed = 0;
};

// Makes the passes over one place. `tree` begins as the receiver's inventory.
class Source {
 public:
  Source(const Place& place, Tree& tree, Outlet& outlet);

  void LivePass();
  void LastPass();
  // After LastPass: a path that something has changed since that began, or may still change.
  std::optional<std::string> FindWriter();

  // How long the last pass would take over what the latest live pass has put off.
  Duration PutOff() const { return needs_survey_ ? survey_time_ : Duration{}; }
  bool LastPassReadsAll() const { return !place_.keeps_ctime; }

 private:
  struct Level {
    Folder* folder;
    const char* name;
  };
  // A file that is about to be read.
  struct Opened {
    Fd fd;  // Only for a regular file.
    Trust trust = Trust::kNone;
  };

  void Pass();
  std::optional<std::string> Heed(const Events& events);
  // Looks at every entry's stamp.
  void Survey(const std::function<void()>& checkpoint);
  void VisitFolder(int fd, Folder& folder);
  const Entry* ReadAhead(int fd, const Folder& folder, const Entry& from);
  void List(int fd, Folder& folder);
  // These return false if the entry has changed under their hands.
  bool VisitEntry(int fd, const char* name, Entry& entry);
  bool VisitSubfolder(int fd, const char* name, Entry& entry);
  bool VisitWhole(int fd, const char* name, const Stat& stat, Entry& entry);
  bool VisitPooled(int fd, const char* name, const Stat& stat, Entry& entry);
  bool SendPooledFile(int fd, const char* name, const Stat& stat, std::uint64_t key);
  void SendBlocks(BlockFile& blocks, std::uint64_t first, std::uint64_t count, Pooled& file,
                  const std::function<void()>& begin);
  void DropUnused();

  std::optional<Opened> Open(int fd, const char* name, const Stat& stat);
  Trust TrustIn(const Stat& stat) const;
  void WriteBack(Opened& file, std::uint64_t offset, std::uint64_t size);
  bool ChangedDuringCopy(const Stat& stat) const;
  void CheckForWriter(int fd, const char* name, const Stat& stat);
  void NoteWriter(const char* name);

  // Takes the receiver to the current folder.
  void Arrive();
  template <class... Fields>
  void ChangeFolder(Op op, const Fields&... fields);

  const Place& place_;
  Tree& tree_;
  Outlet& outlet_;
  dev_t device_;
  Watcher watcher_;
  bool needs_survey_ = false;
  Time next_survey_;
  Duration survey_time_{};
  bool skips_lost_and_found_ = false;
  bool kept_unused_ = false;
  bool reads_are_cold_ = false;
  std::uint64_t files_read_ = 0;
  int slow_write_backs_ = 0;

  // Of this pass.
  std::uint32_t pass_ = 0;
  bool last_ = false;
  bool missed_any_ = false;
  std::optional<std::string> writer_;
  std::vector<Level> path_;
  std::size_t arrived_ = 0;  // How much of the path the receiver has entered.
};

}  // namespace swarmctl::copier
