#include "copier/files.hpp"

#include <dirent.h>
#include <array>
#include <climits>
#include <cmath>
#include <cstdio>
#include <memory>

#include "copier/errors.hpp"
#include "copier/limits.hpp"

namespace swarmctl::copier {
namespace {

bool NameIsGone() { return errno == ENOENT || errno == ENOTDIR || errno == ELOOP; }

bool IsMountPoint(int parent, int folder) {
  struct statx about{};
  if (statx(folder, "", AT_EMPTY_PATH, 0, &about) == 0 &&
      (about.stx_attributes_mask & STATX_ATTR_MOUNT_ROOT) != 0)
    return (about.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
  return StatOf(parent).st_dev != StatOf(folder).st_dev;
}

}  // namespace

Stat StatOf(int fd) {
  Stat stat{};
  Must(fstat(fd, &stat), "look at", "an open file");
  return stat;
}

std::optional<Stat> StatAt(int folder, const char* name) {
  Stat stat{};
  if (fstatat(folder, name, &stat, AT_SYMLINK_NOFOLLOW) == 0) return stat;
  if (!NameIsGone()) ThrowErrno("look at", name);
  return std::nullopt;
}

Fd TryOpenFolder(int folder, const char* name) {
  Fd fd(openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!fd && !NameIsGone()) ThrowErrno("open", name);
  return fd;
}

Fd TryOpenFile(int folder, const char* name) {
  // It may have become a FIFO or a socket, or its owner may hold a lease.
  Fd fd(openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!fd && !NameIsGone() && errno != ENXIO && errno != EWOULDBLOCK) ThrowErrno("open", name);
  return fd;
}

std::optional<std::string> LinkTarget(int folder, const char* name) {
  std::array<char, PATH_MAX> target;
  const auto size = readlinkat(folder, name, target.data(), target.size());
  if (size >= 0) return std::string(target.data(), size);
  if (!NameIsGone() && errno != EINVAL) ThrowErrno("read the link", name);
  return std::nullopt;
}

Fd OpenFolder(int folder, const char* name) {
  Fd fd = TryOpenFolder(folder, name);
  if (!fd) ThrowErrno("open", name);
  return fd;
}

Fd EnsureFolder(int folder, const char* name) {
  if (mkdirat(folder, name, 0700) < 0 && errno != EEXIST) ThrowErrno("create", name);
  return OpenFolder(folder, name);
}

void ForEachName(int folder, const std::function<void(const char*)>& visit) {
  constexpr std::size_t kSize = 16 << 10;
  const auto buffer = std::make_unique_for_overwrite<char[]>(kSize);
  Must(lseek(folder, 0, SEEK_SET), "list", "a folder");
  while (true) {
    const auto size = getdents64(folder, buffer.get(), kSize);
    if (size == 0 || (size < 0 && errno == ENOENT)) return;
    Must(size, "list", "a folder");
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.get() + at);
      at += entry->d_reclen;
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") visit(entry->d_name);
    }
  }
}

std::vector<std::string> NamesIn(int folder) {
  std::vector<std::string> names;
  ForEachName(folder, [&](const char* name) { names.emplace_back(name); });
  return names;
}

std::size_t ReadAt(int fd, char* into, std::size_t size, std::uint64_t offset, const char* name) {
  std::size_t done = 0;
  while (done < size) {
    const auto got = pread(fd, into + done, size - done, static_cast<off_t>(offset + done));
    if (Must(got, "read", name) == 0) break;
    done += got;
  }
  return done;
}

void WriteAt(int fd, std::string_view bytes, std::uint64_t offset, const char* name) {
  while (!bytes.empty()) {
    const auto put =
        Must(pwrite(fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)), "write", name);
    bytes.remove_prefix(put);
    offset += put;
  }
}

void ReplaceFile(int folder, const char* name, std::string_view content, bool durably) {
  const auto draft = fmt::format("{}.new", name);
  const Fd fd(Must(
      openat(folder, draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600),
      "create", name));
  WriteAt(*fd, content, 0, name);
  if (durably) Must(fsync(*fd), "save", name);
  Must(renameat(folder, draft.c_str(), folder, name), "create", name);
  if (durably) Must(fsync(folder), "save", name);
}

std::optional<std::string> ReadSmallFile(int folder, const char* name) {
  const Fd fd = TryOpenFile(folder, name);
  if (!fd) return std::nullopt;
  std::string content(std::min<std::size_t>(StatOf(*fd).st_size, 2 * kMostXattrBytes), '\0');
  content.resize(ReadAt(*fd, content.data(), content.size(), 0, name));
  return content;
}

void MoveEntry(int from, const char* name, int to) {
  if (renameat2(from, name, to, name, RENAME_NOREPLACE) == 0) return;
  // NFS does not know the flag.
  if (errno != EINVAL) ThrowErrno("move", name);
  if (StatAt(to, name)) throw Fatal(fmt::format("cannot move {}: the name is taken", Quote(name)));
  Must(renameat(from, name, to, name), "move", name);
}

void Usage::Add(const Stat& stat) {
  const std::uint64_t names = S_ISDIR(stat.st_mode) ? 1 : std::max<nlink_t>(stat.st_nlink, 1);
  ++files;
  linked_inodes_ += 1 / static_cast<double>(names);
  inodes = static_cast<std::uint64_t>(std::llround(linked_inodes_));
  const std::uint64_t size = stat.st_size;
  const auto stored = std::min<std::uint64_t>(size, stat.st_blocks * 512);
  disk += BlocksIn(stored, 4096) * 4096 / names;
  if (!S_ISREG(stat.st_mode)) return;
  bytes += stored / names;
  length += std::min(size / names, UINT64_MAX - length);
}

void Measure(int folder, const char* name, Usage& usage, std::size_t depth) {
  const auto stat = StatAt(folder, name);
  if (!stat) return;
  usage.Add(*stat);
  if (usage.files > kMostEntries)
    throw Fatal(fmt::format("a copy can have at most {} files", kMostEntries));
  if (!S_ISDIR(stat->st_mode)) return;
  if (depth > kMostDepth)
    throw Fatal(fmt::format("the folder {} is more than {} deep", Quote(name), kMostDepth));
  if (const Fd fd = TryOpenFolder(folder, name))
    ForEachName(*fd, [&](const char* child) { Measure(*fd, child, usage, depth + 1); });
}

void RemoveTree(int folder, const char* name, Usage* removed) {
  auto stat = StatAt(folder, name);
  if (!stat) return;
  const bool is_folder = S_ISDIR(stat->st_mode);
  if (is_folder) {
    const Fd fd = OpenFolder(folder, name);
    if (IsMountPoint(folder, *fd))
      throw Fatal(fmt::format("cannot delete {}: something is mounted there", Quote(name)));
    // Some file systems skip names in a listing that loses entries meanwhile.
    for (bool found = true; std::exchange(found, false);) {
      ForEachName(*fd, [&](const char* child) {
        RemoveTree(*fd, child, removed);
        found = true;
      });
    }
  }
  Must(unlinkat(folder, name, is_folder ? AT_REMOVEDIR : 0), "delete", name);
  // Only a file's last name frees anything.
  if (!is_folder && stat->st_nlink > 1) stat->st_size = 0;
  if (removed != nullptr) removed->Add(*stat);
}

std::string ProcPath(int fd) { return fmt::format("/proc/self/fd/{}", fd); }

}  // namespace swarmctl::copier
