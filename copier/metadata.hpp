#pragma once

#include <map>
#include <string>

#include "copier/files.hpp"
#include "copier/hash.hpp"

namespace swarmctl::copier {

// All that is copied of a file besides its names and its content.
struct Metadata {
  std::uint32_t mode = 0;  // With the type.
  std::uint32_t user = 0;
  std::uint32_t group = 0;
  std::int64_t seconds = 0;  // Of the mtime.
  std::int64_t nanoseconds = 0;
  std::uint64_t device = 0;
  std::map<std::string, std::string> xattrs;

  bool operator==(const Metadata&) const = default;
};

// An open file or folder, or else a name in a folder: symlinks and devices must not be opened.
struct Inode {
  static Inode Open(int fd, const char* name) { return {fd, name, true}; }
  static Inode Named(int folder, const char* name) { return {folder, name, false}; }

  int fd;
  const char* name;
  bool is_open;
};

Metadata ReadMetadata(Inode inode, const Stat& stat);

// Returns what the file system then shows. Fails, saying what differs, unless that is `wanted`.
Metadata ApplyMetadata(Inode inode, const Metadata& wanted);

std::string EncodeMetadata(const Metadata& metadata);
Metadata DecodeMetadata(std::string_view bytes);

// What both sides compare of one file.
Hash SumOf(const Metadata& metadata, Hash content = {});

}  // namespace swarmctl::copier
