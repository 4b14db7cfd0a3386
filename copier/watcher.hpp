#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>

#include "copier/files.hpp"

struct inotify_event;

namespace swarmctl::copier {

struct FolderEvents {
  bool itself = false;                             // Its listing or its metadata has changed.
  std::map<std::string, bool, std::less<>> names;  // True for one that was created.
};

struct Events {
  // Otherwise some were lost, or nothing is watched.
  bool complete = true;
  bool created = false;
  bool deleted = false;
  bool moved = false;  // Or a folder was made, which nobody watched at first.
  std::size_t names = 0;
  std::unordered_map<int, FolderEvents> by_watch;

  // A file may have been written through a hard link that has come and gone.
  bool MayHideWrites() const { return !complete || moved || (created && deleted); }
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

 private:
  void Drain();
  void Note(const inotify_event& event);

  Fd inotify_;
  std::int64_t most_watches_ = 0;
  std::mutex mutex_;
  Events events_;
  std::jthread thread_;
};

}  // namespace swarmctl::copier
