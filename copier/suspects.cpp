#include "copier/suspects.hpp"

#include <array>
#include <atomic>

#include "copier/blocks.hpp"

namespace swarmctl::copier {
namespace {

template <class Visit>
void ForEachFolder(Folder& folder, const Visit& visit) {
  visit(folder);
  for (Entry& entry : folder.entries)
    if (entry.folder) ForEachFolder(*entry.folder, visit);
}

void Lower(Trust& trust, Trust up_to) {
  if (trust <= up_to) trust = Trust::kNone;
}

// Both threads go through the same batches of entries in the same order, and each batch is taken by
// the one that is free. So a single huge folder is shared like many small ones.
class StampWalk {
 public:
  StampWalk(const Tree& tree, std::atomic<std::uint64_t>& next, std::function<void()> checkpoint)
      : tree_(tree), next_(next), checkpoint_(std::move(checkpoint)), mine_(next++) {}

  // `open` is called only if it is needed, and gives -1 if the folder is gone.
  void Walk(Folder& folder, const std::function<int()>& open) {
    constexpr std::size_t kBatch = 256;
    for (std::size_t at = 0; at < folder.entries.size(); at += kBatch) {
      const auto batch =
          std::span(folder.entries).subspan(at, std::min(kBatch, folder.entries.size() - at));
      if (passed_++ == mine_) {
        checkpoint_();
        const int fd = open();
        for (Entry& entry : batch)
          if (fd < 0 || HasChanged(fd, folder.NameOf(entry), entry)) entry.suspect = true;
        mine_ = next_++;
      }
      for (const Entry& entry : batch) {
        if (!entry.folder) continue;
        std::optional<Fd> child;
        Walk(*entry.folder, [&] {
          if (!child) child = open() < 0 ? Fd() : TryOpenFolder(open(), folder.NameOf(entry));
          return **child;
        });
      }
    }
  }

 private:
  bool HasChanged(int fd, const char* name, const Entry& entry) const {
    auto stamp = entry.folder ? entry.folder->stamp : entry.stamp;
    if (entry.kind == Kind::kPooled)
      if (const auto file = tree_.pool.find(entry.Key()); file != tree_.pool.end())
        stamp = file->second.stamp;
    if (stamp == 0) return true;
    const auto stat = StatAt(fd, name);
    return !stat || StampOf(*stat) != stamp;
  }

  const Tree& tree_;
  std::atomic<std::uint64_t>& next_;
  std::function<void()> checkpoint_;
  std::uint64_t mine_;
  std::uint64_t passed_ = 0;
};

bool CompleteFolderSuspects(Folder& folder, bool with_hot) {
  bool any = !folder.settled || folder.sum == kUnfinished;
  for (Entry& entry : folder.entries) {
    // A pooled file may be written through a name that is not watched. Its trust stays kNone here.
    entry.suspect |= entry.folder ? CompleteFolderSuspects(*entry.folder, with_hot)
                                  : entry.trust == Trust::kNone || (with_hot && entry.hot);
    any |= entry.suspect;
  }
  return any;
}

}  // namespace

std::uint64_t StampOf(const Stat& stat) {
  const std::array<std::int64_t, 6> facts{static_cast<std::int64_t>(stat.st_ino),
                                          stat.st_size,
                                          stat.st_ctim.tv_sec,
                                          stat.st_ctim.tv_nsec,
                                          stat.st_mtim.tv_sec,
                                          stat.st_mtim.tv_nsec};
  return std::max<std::uint64_t>(
      HashOf({reinterpret_cast<const char*>(facts.data()), sizeof facts}).low, 1);
}

EventFindings SuspectByEvents(Tree& tree, const Events& events) {
  EventFindings findings;
  if (events.by_watch.empty()) return findings;
  ForEachFolder(tree.top, [&](Folder& folder) {
    const auto found = events.by_watch.find(folder.watch);
    if (found == events.by_watch.end()) return;
    if (found->second.itself) folder.settled = false;
    if (!findings.changed) findings.changed = ".";
    for (const auto& [name, created] : found->second.names) {
      findings.changed = name;
      Entry* entry = folder.Find(name);
      if (entry == nullptr || entry->kind == Kind::kGone || entry->kind == Kind::kNew) {
        findings.unexplained |= !created;
        continue;
      }
      entry->suspect = true;
      Lower(entry->trust, Trust::kUntilEvent);
      if (entry->kind != Kind::kPooled) continue;
      if (const auto file = tree.pool.find(entry->Key()); file != tree.pool.end())
        Lower(file->second.trust, Trust::kUntilEvent);
    }
  });
  return findings;
}

void SuspectByStamps(Tree& tree, int top, const std::function<void()>& checkpoint) {
  constexpr std::uint64_t kPastAllBatches = UINT64_MAX / 2;
  const auto caller = std::this_thread::get_id();
  std::atomic<std::uint64_t> next = 0;
  OnTwoThreads([&] {
    try {
      StampWalk(
          tree, next, std::this_thread::get_id() == caller ? checkpoint : [] {})
          .Walk(tree.top, [&] { return top; });
    } catch (...) {
      next = kPastAllBatches;
      throw;
    }
  });
}

void Distrust(Tree& tree, Trust up_to) {
  for (auto& [key, file] : tree.pool) Lower(file.trust, up_to);
  ForEachFolder(tree.top, [&](Folder& folder) {
    if (up_to == Trust::kFull) folder.settled = false;
    for (Entry& entry : folder.entries) Lower(entry.trust, up_to);
  });
}

void CompleteSuspects(Folder& top, bool with_hot) { CompleteFolderSuspects(top, with_hot); }

std::optional<std::string> FindSuspect(const Folder& folder) {
  for (const Entry& entry : folder.entries) {
    const auto below = entry.folder ? FindSuspect(*entry.folder) : std::nullopt;
    if (below) return std::string(folder.NameOf(entry)) + "/" + *below;
    if (entry.suspect) return folder.NameOf(entry);
  }
  return std::nullopt;
}

}  // namespace swarmctl::copier
