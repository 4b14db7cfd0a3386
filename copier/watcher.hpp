#pragma once

#include <sys/inotify.h>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <unordered_map>

#include "copier/files.hpp"

namespace swarmctl::copier {

struct FolderEvents {
  bool itself = false;  // Its listing or its metadata has changed.
  // True for a name whose first event brought it here.
  std::map<std::string, bool, std::less<>> names;
};

struct Events {
  // Otherwise some were lost, or nothing is watched.
  bool complete = true;
  // A name may have come and gone unseen. Had it been a hard link, a write through it would have
  // changed a file that no event names.
  bool may_hide_writes = false;
  std::size_t count = 0;
  std::unordered_map<int, FolderEvents> by_watch;
};

// Collects inotify's events on a thread of its own, since the kernel's queue is short.
class Watcher {
 public:
  explicit Watcher(bool enabled);

  bool IsOn() const { return static_cast<bool>(inotify_); }
  // Returns the watch. If there can be no more, it gives them all up for good.
  int Watch(int folder);
  // All that has happened since the last call.
  Events Take();
  // Whether the next Take will call for a look at every file, as far as is known yet.
  bool MayHideWrites();

 private:
  void Drain();
  void Note(const inotify_event& event);

  Fd inotify_;
  std::int64_t most_watches_ = 0;
  std::mutex mutex_;
  Events events_;
  // Names that have come since the last Take, and before it: a pass may not have got to those yet.
  std::set<std::pair<int, std::string>> arrivals_;
  std::set<std::pair<int, std::string>> earlier_arrivals_;
  std::jthread thread_;
};

}  // namespace swarmctl::copier
