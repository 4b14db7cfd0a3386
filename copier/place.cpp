#include "copier/place.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file.hpp"
#include "copier/errors.hpp"

namespace swarmctl::copier {
namespace {

struct MountLine {
  std::string root;  // The part of the file system that is shown.
  std::string point;
  std::string type;
};

std::string WithoutOctalEscapes(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\' || i + 3 >= text.size()) {
      plain += text[i];
      continue;
    }
    plain +=
        static_cast<char>((text[i + 1] - '0') * 64 + (text[i + 2] - '0') * 8 + text[i + 3] - '0');
    i += 3;
  }
  return plain;
}

std::vector<MountLine> ReadMountTable(const std::string& path) {
  const auto text = ReadFile(path, 64 << 20);
  if (!text) throw Fatal(text.error().message);
  std::vector<MountLine> mounts;
  for (const auto line : Split(*text, '\n')) {
    const auto fields = Split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 2) continue;
    mounts.push_back(
        {WithoutOctalEscapes(fields[3]), WithoutOctalEscapes(fields[4]), std::string(dash[1])});
  }
  return mounts;
}

bool IsSharedFileSystem(std::string_view type) {
  constexpr std::array<std::string_view, 16> kTypes{
      "9p",     "afs",   "beegfs",   "ceph",  "cifs", "gfs2",  "glusterfs", "gpfs",
      "lustre", "ocfs2", "orangefs", "pvfs2", "smb3", "smbfs", "vboxsf",    "virtiofs"};
  return type.starts_with("nfs") || type.starts_with("fuse") ||
         std::ranges::find(kTypes, type) != kTypes.end();
}

// Empty for a plain local volume.
std::string WhatElseItIs(const state::CopyPlace& place, const MountLine* mount) {
  if (mount == nullptr) return "not a mount";
  if (IsSharedFileSystem(mount->type))
    return fmt::format("on a network or FUSE file system ({})", Printable(mount->type));
  if (place.IsPath()) return "a path of the node";
  if (mount->root.ends_with(fmt::format("/{}/_data", place.name))) return "";
  if (mount->root == "/")
    return fmt::format("a file system of its own ({})", Printable(mount->type));
  return fmt::format("a mount of the folder {}", Quote(mount->root));
}

}  // namespace

std::vector<Place> OpenPlaces(const state::CopyJob& job, const Options& options) {
  std::vector<Place> places;
  for (const auto& place : job.places) {
    const auto path = fmt::format("{}/{}", options.mounts, places.size());
    Fd top(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!top && errno == ENOTDIR)
      throw Fatal(
          fmt::format("{} is a single file, and only folders can be copied", Quote(place.name)));
    if (!top) ThrowErrno("open", place.name);
    places.push_back({.name = place.name, .top = std::move(top)});
  }
  return places;
}

std::vector<Place> OpenCheckedPlaces(const state::CopyJob& job, const Options& options) {
  auto places = OpenPlaces(job, options);
  const auto mounts = ReadMountTable(options.mount_table);
  for (std::size_t i = 0; i < places.size(); ++i) {
    Place& place = places[i];
    const auto path = std::filesystem::canonical(fmt::format("{}/{}", options.mounts, i)).string();
    const MountLine* own = nullptr;
    for (const auto& mount : mounts) {
      if (mount.point == path) own = &mount;
      if (mount.point.starts_with(path + "/"))
        throw Fatal(fmt::format("{} has another mount inside it, at {}, and cannot be copied",
                                Quote(place.name), Quote(mount.point.substr(path.size() + 1))));
    }
    if (const auto what = WhatElseItIs(job.places[i], own);
        !what.empty() && !job.places[i].included)
      throw Fatal(fmt::format(
          "{} is {}, not a plain local volume; `swarmctl move --include {}` copies it all the same",
          Quote(place.name), what, Printable(place.name)));
    struct statfs about{};
    Must(fstatfs(*place.top, &about), "look at", place.name);
    place.is_local = own == nullptr || !IsSharedFileSystem(own->type);
    place.keeps_ctime =
        place.is_local && (about.f_type == EXT4_SUPER_MAGIC || about.f_type == XFS_SUPER_MAGIC);
  }
  return places;
}

bool HasEmptyLostAndFound(int top) {
  const Fd folder = TryOpenFolder(top, kLostAndFound);
  return folder && NamesIn(*folder).empty();
}

bool IsNeverCopied(int top, std::string_view name) {
  return name.starts_with(kIncomingPrefix) || name.starts_with(kOldPrefix) ||
         (name == kLostAndFound && HasEmptyLostAndFound(top));
}

bool IsServiceData(int top, const char* name) {
  if (std::string_view(name).starts_with(kOwnPrefix)) return !TryOpenFolder(top, name);
  return !IsNeverCopied(top, name);
}

}  // namespace swarmctl::copier
