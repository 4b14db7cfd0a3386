#include "copier/source.hpp"

#include <sys/uio.h>
#include <algorithm>

#include "copier/limits.hpp"
#include "copier/reporter.hpp"
#include "copier/suspects.hpp"

namespace swarmctl::copier {
namespace {

// A later write must get another ctime, and the kernel's clock for those ticks every 10 ms at most.
constexpr auto kClockMargin = std::chrono::milliseconds(100);
constexpr auto kWholeSecondsMargin = std::chrono::seconds(2);
// So much of a file is written back and hashed between two checkpoints.
constexpr std::uint64_t kWindow = 16 << 20;
constexpr int kFilesAhead = 64;

WallTime CtimeOf(const Stat& stat) {
  constexpr std::int64_t kMostSeconds = 4'000'000'000;
  return WallTime(
      std::chrono::seconds(std::clamp<std::int64_t>(stat.st_ctim.tv_sec, 0, kMostSeconds)) +
      Duration(stat.st_ctim.tv_nsec));
}

bool HasHoles(int fd, const Stat& stat) {
  if (stat.st_size <= stat.st_blocks * 512 && stat.st_size <= 4096) return false;
  const off_t hole = lseek(fd, 0, SEEK_HOLE);
  return hole >= 0 && hole < stat.st_size;
}

// Whether reading its first byte would wait for the disk.
bool IsCold(int fd) {
  char byte = 0;
  const iovec into{&byte, 1};
  return preadv2(fd, &into, 1, 0, RWF_NOWAIT) < 0 && errno == EAGAIN;
}

void MarkPoolInUse(Tree& tree, const Folder& folder) {
  for (const Entry& entry : folder.entries) {
    if (entry.folder) MarkPoolInUse(tree, *entry.folder);
    if (entry.kind == Kind::kPooled) tree.pool[entry.Key()].in_use = true;
  }
}

}  // namespace

Source::Source(const Place& place, Tree& tree, Outlet& outlet)
    : place_(place),
      tree_(tree),
      outlet_(outlet),
      device_(StatOf(*place.top).st_dev),
      watcher_(place.keeps_ctime),
      next_survey_(Now()) {}

void Source::LivePass() {
  const Events events = watcher_.Take();
  Heed(events);
  if (!events.complete || Now() >= next_survey_) {
    // A store to a mapped file causes no event until the file is closed, so this is done anyway now
    // and then.
    Survey(outlet_.checkpoint);
  } else if (needs_survey_ && !events.may_hide_writes) {
    // This one spares the last pass its own, so the order does not end it. A new reason for one
    // does.
    struct InVain {};
    try {
      Survey([&] {
        if (watcher_.MayHideWrites()) throw InVain{};
      });
    } catch (const InVain&) {
      needs_survey_ = true;
    }
  }
  Pass();
}

void Source::LastPass() {
  // A pass that has to be repeated takes nothing for granted.
  needs_survey_ |= std::exchange(last_, true);
  Heed(watcher_.Take());
  if (LastPassReadsAll()) {
    Distrust(tree_, Trust::kFull);
  } else if (needs_survey_) {
    Survey(outlet_.checkpoint);
  }
  Pass();
}

std::optional<std::string> Source::FindWriter() {
  if (writer_) return writer_;
  if (auto changed = Heed(watcher_.Take())) return FindSuspect(tree_.top).value_or(*changed);
  if (!needs_survey_) return std::nullopt;
  Survey(outlet_.checkpoint);
  if (auto changed = FindSuspect(tree_.top)) return changed;
  if (StampOf(StatOf(*place_.top)) != tree_.top.stamp) return ".";
  return std::nullopt;
}

std::optional<std::string> Source::Heed(const Events& events) {
  if (!events.complete) Distrust(tree_, Trust::kUntilEvent);
  const auto findings = SuspectByEvents(tree_, events);
  needs_survey_ |= !events.complete || events.may_hide_writes || findings.unexplained;
  return findings.changed;
}

void Source::Survey(const std::function<void()>& checkpoint) {
  const Time began = Now();
  SuspectByStamps(tree_, *place_.top, checkpoint);
  needs_survey_ = false;
  survey_time_ = Now() - began;
  next_survey_ = Now() + 20 * survey_time_;
}

void Source::Pass() {
  ++pass_;
  missed_any_ = false;
  writer_.reset();
  path_ = {{&tree_.top, "."}};
  arrived_ = 1;
  if (const bool skips = HasEmptyLostAndFound(*place_.top); skips != skips_lost_and_found_) {
    skips_lost_and_found_ = skips;
    tree_.top.settled = false;
  }
  CompleteSuspects(tree_.top, last_);
  VisitFolder(*place_.top, tree_.top);
  DropUnused();
}

void Source::Arrive() {
  for (; arrived_ < path_.size(); ++arrived_)
    outlet_.channel.Send(Op::kEnter, path_[arrived_].name);
}

template <class... Fields>
void Source::ChangeFolder(Op op, const Fields&... fields) {
  Arrive();
  path_.back().folder->sum = kUnfinished;
  outlet_.channel.Send(op, fields...);
}

void Source::VisitFolder(int fd, Folder& folder) {
  Stat stat = StatOf(fd);
  const bool lists = !folder.settled || StampOf(stat) != folder.stamp;
  bool settles = false;
  if (lists) {
    folder.settled = false;
    const int watch = watcher_.Watch(fd);
    // Nobody has watched this folder so far, so nothing is known about what is in it.
    if (std::exchange(folder.watch, watch) != watch) {
      for (Entry& entry : folder.entries) {
        entry.suspect = true;
        if (entry.trust == Trust::kUntilEvent) entry.trust = Trust::kNone;
      }
    }
    stat = StatOf(fd);
    settles = TrustIn(stat) != Trust::kNone;
    List(fd, folder);
  }
  const Entry* asked_for = folder.entries.data();
  for (Entry& entry : folder.entries) {
    if (!entry.suspect || entry.kind == Kind::kGone) continue;
    outlet_.checkpoint();
    if (reads_are_cold_ && &entry >= asked_for) asked_for = ReadAhead(fd, folder, entry);
    const char* name = folder.NameOf(entry);
    entry.suspect = !VisitEntry(fd, name, entry);
    if (entry.suspect) NoteWriter(name);
  }
  if (!lists && folder.sum != kUnfinished) return;
  folder.Tidy();
  const auto metadata = ReadMetadata(Inode::Open(fd, path_.back().name), stat);
  if (const Hash sum = SumOf(metadata); sum != folder.sum) {
    ChangeFolder(Op::kFolder, EncodeMetadata(metadata));
    folder.sum = sum;
  }
  if (!lists) return;
  folder.stamp = StampOf(stat);
  folder.settled = settles;
}

// The disk then works on many small files at once. Returns the entry after the last one asked for.
const Entry* Source::ReadAhead(int fd, const Folder& folder, const Entry& from) {
  const Entry* entry = &from;
  reads_are_cold_ = false;
  for (int left = kFilesAhead; left > 0 && entry < std::to_address(folder.entries.end()); ++entry) {
    if (!entry->suspect || entry->trust != Trust::kNone || entry->folder) continue;
    --left;
    const auto stat = StatAt(fd, folder.NameOf(*entry));
    if (!stat || !S_ISREG(stat->st_mode)) continue;
    const Fd file = TryOpenFile(fd, folder.NameOf(*entry));
    if (!file || !IsCold(*file)) continue;
    reads_are_cold_ = true;
    posix_fadvise(*file, 0, 256 << 10, POSIX_FADV_WILLNEED);
  }
  return entry;
}

void Source::List(int fd, Folder& folder) {
  const bool is_top = path_.size() == 1;
  folder.AddNames([&](const auto& add) {
    std::vector<bool> seen(folder.entries.size());
    ForEachName(fd, [&](const char* name) {
      if (is_top && IsNeverCopied(fd, name)) return;
      if (const Entry* entry = folder.Find(name)) {
        seen[entry - folder.entries.data()] = true;
      } else {
        add(name);
      }
    });
    for (std::size_t i = 0; i < seen.size(); ++i) folder.entries[i].suspect |= !seen[i];
  });
  for (Entry& entry : folder.entries) entry.suspect |= entry.kind == Kind::kNew;
}

bool Source::VisitEntry(int fd, const char* name, Entry& entry) {
  const auto stat = path_.size() == 1 && IsNeverCopied(fd, name) ? std::nullopt : StatAt(fd, name);
  if (!stat) {
    if (entry.kind != Kind::kNew) ChangeFolder(Op::kRemove, name);
    entry.Become(Kind::kGone);
    missed_any_ = true;
    return true;
  }
  if (S_ISDIR(stat->st_mode)) return VisitSubfolder(fd, name, entry);
  if (stat->st_nlink > 1 ||
      static_cast<std::uint64_t>(stat->st_size) > SmallFileSize(outlet_.block))
    return VisitPooled(fd, name, *stat, entry);
  return VisitWhole(fd, name, *stat, entry);
}

bool Source::VisitSubfolder(int fd, const char* name, Entry& entry) {
  if (path_.size() > kMostDepth)
    throw Fatal(fmt::format("the folder {} is more than {} deep", Quote(name), kMostDepth));
  const Fd child = TryOpenFolder(fd, name);
  if (!child) return false;
  if (entry.kind != Kind::kFolder) {
    ChangeFolder(Op::kEnter, name);
    ++arrived_;
    entry.Become(Kind::kFolder);
  }
  path_.push_back({entry.folder.get(), name});
  VisitFolder(*child, *entry.folder);
  path_.pop_back();
  if (arrived_ > path_.size()) {
    outlet_.channel.Send(Op::kLeave);
    --arrived_;
  }
  return true;
}

bool Source::VisitWhole(int fd, const char* name, const Stat& stat, Entry& entry) {
  const bool known = entry.kind == Kind::kWhole;
  if (!known || entry.trust == Trust::kNone || entry.stamp != StampOf(stat)) {
    auto file = Open(fd, name, stat);
    if (!file) return false;
    std::optional<std::string> target;
    std::string_view content;
    if (file->fd) {
      if (++files_read_ % kFilesAhead == 0) reads_are_cold_ |= IsCold(*file->fd);
      if (stat.st_size > 0) WriteBack(*file, 0, stat.st_size);
      content = BlockFile(*file->fd, name, stat.st_size, kMostBlock).Read(0, 1);
      outlet_.bytes_read += content.size();
    } else if (S_ISLNK(stat.st_mode)) {
      target = LinkTarget(fd, name);
      if (!target) return false;
      content = *target;
    }
    const auto metadata =
        ReadMetadata(file->fd ? Inode::Open(*file->fd, name) : Inode::Named(fd, name), stat);
    const bool has_holes = file->fd && HasHoles(*file->fd, stat);
    if (const Hash sum = SumOf(metadata, HashOf(content)); !known || sum != entry.sum) {
      ChangeFolder(Op::kPut, name, EncodeMetadata(metadata), has_holes, content);
      outlet_.bytes_changed += content.size();
      entry.Become(Kind::kWhole, sum);
      entry.hot |= known;
    }
    entry.stamp = StampOf(stat);
    entry.trust = file->trust;
    entry.hot |= ChangedDuringCopy(stat);
  }
  if (entry.hot) CheckForWriter(fd, name, stat);
  return true;
}

bool Source::VisitPooled(int fd, const char* name, const Stat& stat, Entry& entry) {
  const auto target = S_ISLNK(stat.st_mode) ? LinkTarget(fd, name) : "";
  if (!target) return false;
  // An inode's number may be used again, so the key has all else that the receiver cannot change.
  std::string identity;
  AppendMessage(identity, Op::kLink, stat.st_ino, stat.st_dev == device_ ? 0 : stat.st_dev,
                stat.st_mode & S_IFMT, stat.st_rdev, *target);
  const auto key = HashOf(identity).low;

  const auto found = tree_.pool.find(key);
  const bool is_same = found != tree_.pool.end() && found->second.stamp == StampOf(stat);
  const bool was_visited = found != tree_.pool.end() && found->second.pass == pass_;
  // It was renamed during the pass, or the file system gives two files one number.
  if (was_visited && (!is_same || stat.st_nlink == 1)) NoteWriter(name);
  if (!is_same || (!was_visited && found->second.trust == Trust::kNone)) {
    if (S_ISREG(stat.st_mode)) {
      if (!SendPooledFile(fd, name, stat, key)) return false;
    } else {
      Pooled& file = tree_.pool[key];
      file.trust = TrustIn(stat);
      file.stamp = StampOf(stat);
      const auto metadata = ReadMetadata(Inode::Named(fd, name), stat);
      if (const Hash sum = SumOf(metadata, HashOf(*target)); std::exchange(file.sum, sum) != sum)
        outlet_.channel.Send(Op::kSpecial, key, EncodeMetadata(metadata), *target);
    }
  }
  Pooled& file = tree_.pool.at(key);
  file.pass = pass_;
  if (file.hot && !was_visited) CheckForWriter(fd, name, stat);
  if (entry.kind == Kind::kPooled && entry.Key() == key) return true;
  ChangeFolder(Op::kLink, name, key);
  entry.Become(Kind::kPooled, {key, 0});
  // No event tells the file's older name that it has got another.
  needs_survey_ |= stat.st_nlink > 1;
  return true;
}

bool Source::SendPooledFile(int fd, const char* name, const Stat& stat, std::uint64_t key) {
  auto opened = Open(fd, name, stat);
  if (!opened) return false;
  const std::uint64_t size = stat.st_size;
  const auto block = outlet_.block;
  const bool known = tree_.pool.contains(key);
  Pooled& file = tree_.pool[key];
  if (block < kMostBlock &&
      tree_.blocks - file.blocks.size() + BlocksIn(size, block) > 2 * kUsualBlocks)
    throw Outgrown();
  const Hash before = file.sum;
  file.trust = Trust::kNone;
  bool begun = false;
  const auto begin = [&] {
    if (std::exchange(begun, true)) return;
    file.sum = kUnfinished;
    tree_.Resize(file, size, block);
    outlet_.channel.Send(Op::kOpen, key, size, name);
  };
  if (!known || size != file.size) begin();

  posix_fadvise(*opened->fd, 0, 0, POSIX_FADV_SEQUENTIAL);
  BlockFile blocks(*opened->fd, name, size, block);
  for (std::uint64_t first = 0; first < file.blocks.size(); first += kWindow / block) {
    outlet_.checkpoint();
    WriteBack(*opened, first * block, kWindow);
    SendBlocks(blocks, first, std::min(kWindow / block, file.blocks.size() - first), file, begin);
  }

  const auto metadata = ReadMetadata(Inode::Open(*opened->fd, name), stat);
  const Hash sum = SumOf(metadata, file.Content());
  if (sum != file.sum) {
    begin();
    outlet_.channel.Send(Op::kClose, EncodeMetadata(metadata));
    file.sum = sum;
  }
  file.stamp = StampOf(stat);
  file.trust = opened->trust;
  file.hot |= ChangedDuringCopy(stat) || (known && sum != before);
  return true;
}

void Source::SendBlocks(BlockFile& blocks, std::uint64_t first, std::uint64_t count, Pooled& file,
                        const std::function<void()>& begin) {
  const auto block = outlet_.block;
  const auto fills = blocks.Fills(first, count);
  const auto sent = std::span(file.blocks).subspan(first, count);
  // Where the receiver has nothing there is nothing to compare, so the data is read only once.
  std::vector<Hash> now(count, kHoleBlock);
  if (sent.size() != static_cast<std::size_t>(std::ranges::count(sent, kHoleBlock)))
    blocks.HashBlocks(first, fills, now);
  const auto differs = [&](std::size_t i) {
    return sent[i] == kHoleBlock ? fills[i] != Fill::kHole : sent[i] != now[i];
  };
  for (std::size_t at = 0, end = 0; at < count; at = end) {
    const bool changed = differs(at);
    const auto most = changed && fills[at] != Fill::kHole ? blocks.BlocksPerRead() : count;
    for (end = at + 1; end < count && end - at < most; ++end)
      if (fills[end] != fills[at] || differs(end) != changed) break;
    if (fills[at] != Fill::kHole)
      outlet_.bytes_read += std::min((first + end) * block, file.size) - (first + at) * block;
    if (!changed) continue;
    begin();
    if (fills[at] == Fill::kHole) {
      outlet_.channel.Send(Op::kHole, first + at, end - at);
      std::ranges::fill(sent.subspan(at, end - at), kHoleBlock);
      continue;
    }
    // It may have changed again, and the table must have what was really sent.
    const auto bytes = blocks.Read(first + at, end - at);
    for (auto i = at; i < end; ++i) sent[i] = HashOf(bytes.substr((i - at) * block, block));
    outlet_.channel.Send(Op::kData, first + at, fills[at] == Fill::kPartly, bytes);
    outlet_.bytes_changed += bytes.size();
    outlet_.checkpoint();
  }
}

void Source::DropUnused() {
  // A file that was renamed during this pass is found again by the next.
  kept_unused_ = missed_any_ && !kept_unused_;
  if (kept_unused_ || last_ || tree_.pool.empty()) return;
  MarkPoolInUse(tree_, tree_.top);
  std::vector<std::uint64_t> unused;
  for (auto& [key, file] : tree_.pool)
    if (!std::exchange(file.in_use, false)) unused.push_back(key);
  for (const auto key : unused) {
    outlet_.channel.Send(Op::kDrop, key);
    tree_.Drop(key);
  }
}

std::optional<Source::Opened> Source::Open(int fd, const char* name, const Stat& stat) {
  Opened file;
  if (S_ISREG(stat.st_mode)) {
    file.fd = TryOpenFile(fd, name);
    if (!file.fd) return std::nullopt;
    const Stat opened = StatOf(*file.fd);
    if (!S_ISREG(opened.st_mode) || opened.st_ino != stat.st_ino) return std::nullopt;
  }
  // The last pass writes nothing back, so what it reads earns no trust.
  if (!last_) file.trust = TrustIn(stat);
  if (file.trust == Trust::kUntilEvent && !watcher_.IsOn())
    file.trust = LastPassReadsAll() ? Trust::kFull : Trust::kNone;
  return file;
}

Trust Source::TrustIn(const Stat& stat) const {
  const auto age = std::chrono::system_clock::now() - CtimeOf(stat);
  const Duration margin = stat.st_ctim.tv_nsec == 0 ? kWholeSecondsMargin : kClockMargin;
  if (age <= margin) return Trust::kNone;
  return age > outlet_.longest_write ? Trust::kFull : Trust::kUntilEvent;
}

// A page that is dirty and mapped takes stores unseen. Once it is written back, the next one faults
// and sets the ctime.
void Source::WriteBack(Opened& file, std::uint64_t offset, std::uint64_t size) {
  if (file.trust == Trust::kNone || LastPassReadsAll()) return;
  const Time began = Now();
  if (sync_file_range(*file.fd, static_cast<off_t>(offset), static_cast<off_t>(size),
                      SYNC_FILE_RANGE_WRITE_AND_WAIT) < 0)
    file.trust = Trust::kNone;
  // Many small files that are dirty reach the disk far sooner together.
  const bool was_slow = size < kWindow && Now() - began > std::chrono::microseconds(50);
  slow_write_backs_ = std::max(slow_write_backs_ + (was_slow ? 4 : -1), 0);
  if (slow_write_backs_ < 1000 || pass_ > 1) return;
  slow_write_backs_ = 0;
  syncfs(*place_.top);
}

bool Source::ChangedDuringCopy(const Stat& stat) const {
  return CtimeOf(stat) >= outlet_.copy_began;
}

// A lease would hold up a process that opens the file, so none is taken while the service runs. A
// network file system refuses leases for other reasons too.
void Source::CheckForWriter(int fd, const char* name, const Stat& stat) {
  if (!last_ || !place_.is_local || !S_ISREG(stat.st_mode)) return;
  const Fd file = TryOpenFile(fd, name);
  if (!file || (fcntl(*file, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN)) NoteWriter(name);
}

void Source::NoteWriter(const char* name) {
  if (writer_) return;
  writer_.emplace();
  for (std::size_t i = 1; i < path_.size(); ++i) *writer_ += fmt::format("{}/", path_[i].name);
  *writer_ += name;
}

}  // namespace swarmctl::copier
