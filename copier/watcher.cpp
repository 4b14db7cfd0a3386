#include "copier/watcher.hpp"

#include <poll.h>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"

namespace swarmctl::copier {
namespace {

constexpr std::size_t kMostEventNames = 20'000;
constexpr std::uint32_t kListingEvents = IN_CREATE | IN_DELETE | IN_MOVE;

}  // namespace

Watcher::Watcher(bool enabled) {
  if (!enabled) return;
  // The limit is shared with all else that root runs on the node, so half is left.
  const auto limit = ReadFile("/proc/sys/fs/inotify/max_user_watches", 100);
  most_watches_ = (limit ? ParseInteger(Trim(*limit)) : std::nullopt).value_or(8192) / 2;
  inotify_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  if (!inotify_) return;
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      pollfd waited{.fd = *inotify_, .events = POLLIN};
      if (poll(&waited, 1, 50) <= 0) continue;
      // A busy writer then wakes nobody, and its events are read in bulk.
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      const std::lock_guard lock(mutex_);
      Drain();
    }
  });
}

int Watcher::Watch(int folder) {
  if (!IsOn()) return -1;
  const int watch = inotify_add_watch(*inotify_, ProcPath(folder).c_str(),
                                      kListingEvents | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE);
  if (watch >= 0 && watch <= most_watches_) return watch;
  thread_ = {};
  inotify_ = {};
  return -1;
}

Events Watcher::Take() {
  if (!IsOn()) return {.complete = false};
  const std::lock_guard lock(mutex_);
  Drain();
  earlier_arrivals_ = std::exchange(arrivals_, {});
  return std::exchange(events_, {});
}

bool Watcher::MayHideWrites() {
  const std::lock_guard lock(mutex_);
  return !events_.complete || events_.may_hide_writes;
}

void Watcher::Drain() {
  alignas(inotify_event) std::array<char, 32 << 10> buffer;
  // A read that leaves room for another event has emptied the queue.
  for (ssize_t size = buffer.size(); size > std::ssize(buffer) - 1024;) {
    size = read(*inotify_, buffer.data(), buffer.size());
    if (size < 0 && errno != EAGAIN) events_.complete = false;
    for (ssize_t at = 0; at < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(buffer.data() + at);
      at += static_cast<ssize_t>(sizeof event + event.len);
      Note(event);
    }
  }
}

void Watcher::Note(const inotify_event& event) {
  const auto is = [&](std::uint32_t mask) { return (event.mask & mask) != 0; };
  if (is(IN_Q_OVERFLOW) || events_.count > kMostEventNames) events_ = {.complete = false};
  if (!events_.complete || is(IN_IGNORED)) return;
  FolderEvents& folder = events_.by_watch[event.wd];
  folder.itself |= event.len == 0 || is(kListingEvents);
  if (event.len == 0) return;
  const bool arrives = is(IN_CREATE | IN_MOVED_TO);
  if (folder.names.try_emplace(event.name, arrives).second) ++events_.count;
  if (!is(kListingEvents)) return;

  std::pair<int, std::string> name(event.wd, event.name);
  const bool was_new = arrivals_.erase(name) + earlier_arrivals_.erase(name) > 0;
  // Nobody has watched a folder that arrives.
  events_.may_hide_writes |= (was_new && is(IN_DELETE | IN_MOVED_TO)) || (arrives && is(IN_ISDIR));
  if (arrives) arrivals_.insert(std::move(name));
}

}  // namespace swarmctl::copier
