#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Files are reached by a folder's descriptor and one name, so no symlink is ever followed and no
// path is too long.
namespace swarmctl::copier {

class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    if (fd_ >= 0) close(fd_);
  }

  int operator*() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

using Stat = struct stat;

Stat StatOf(int fd);
// These give nothing if the name is gone, or is now of another type.
std::optional<Stat> StatAt(int folder, const char* name);
Fd TryOpenFolder(int folder, const char* name);
Fd TryOpenFile(int folder, const char* name);
std::optional<std::string> LinkTarget(int folder, const char* name);

Fd OpenFolder(int folder, const char* name);
// Opens it, after creating it with mode 0700 if it is missing.
Fd EnsureFolder(int folder, const char* name);

void ForEachName(int folder, const std::function<void(const char*)>& visit);
std::vector<std::string> NamesIn(int folder);

// Short only at the end of the file.
std::size_t ReadAt(int fd, char* into, std::size_t size, std::uint64_t offset, const char* name);
void WriteAt(int fd, std::string_view bytes, std::uint64_t offset, const char* name);

// A reader finds the old content or the new, also after a power cut if `durably`.
void ReplaceFile(int folder, const char* name, std::string_view content, bool durably);
std::optional<std::string> ReadSmallFile(int folder, const char* name);

// Fails rather than replace anything.
void MoveEntry(int from, const char* name, int to);

struct Usage {
  std::uint64_t files = 0;   // Names of any type.
  std::uint64_t inodes = 0;  // A file with several names counts once here and below.
  std::uint64_t bytes = 0;   // Without holes.
  std::uint64_t disk = 0;    // In whole pages.
  std::uint64_t length = 0;  // With holes.

  void Add(const Stat& stat);

 private:
  double linked_inodes_ = 0;
};

// Adds the entry and all below it. Fails beyond the limits of a copy.
void Measure(int folder, const char* name, Usage& usage, std::size_t depth = 1);

// Deletes the entry and all below it, if it exists. Fails at a mount.
void RemoveTree(int folder, const char* name, Usage* removed = nullptr);

// For the calls that take no descriptor.
std::string ProcPath(int fd);

}  // namespace swarmctl::copier
