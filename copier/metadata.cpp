#include "copier/metadata.hpp"

#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>
#include <array>

#include "copier/limits.hpp"
#include "copier/wire.hpp"

namespace swarmctl::copier {
namespace {

// A label of SELinux belongs to the node, which gives it to every file by itself.
bool IsCopiedXattr(std::string_view name) { return !name.empty() && name != "security.selinux"; }

std::string XattrPath(Inode inode) {
  return inode.is_open ? "" : fmt::format("{}/{}", ProcPath(inode.fd), inode.name);
}

std::map<std::string, std::string> ReadXattrs(Inode inode) {
  const auto path = XattrPath(inode);
  const auto list = [&](char* into, std::size_t size) {
    const auto got =
        inode.is_open ? flistxattr(inode.fd, into, size) : llistxattr(path.c_str(), into, size);
    if (got < 0 && (errno == ENOTSUP || errno == ENOENT)) return ssize_t{0};
    return Must(got, "list the extended attributes of", inode.name);
  };
  if (list(nullptr, 0) == 0) return {};
  thread_local std::string names(XATTR_LIST_MAX, '\0');
  thread_local std::string value(XATTR_SIZE_MAX, '\0');
  std::map<std::string, std::string> xattrs;
  std::size_t total = 0;
  for (const auto listed :
       Split({names.data(), names.data() + list(names.data(), names.size())}, 0)) {
    if (!IsCopiedXattr(listed)) continue;
    const std::string name(listed);
    const auto size = inode.is_open
                          ? fgetxattr(inode.fd, name.c_str(), value.data(), value.size())
                          : lgetxattr(path.c_str(), name.c_str(), value.data(), value.size());
    if (size < 0 && (errno == ENODATA || errno == ENOENT)) continue;
    xattrs[name].assign(value.data(), Must(size, "read an extended attribute of", inode.name));
    total += name.size() + size;
    if (total > kMostXattrBytes)
      throw Fatal(fmt::format("{} has over 1 MiB of extended attributes", Quote(inode.name)));
  }
  return xattrs;
}

void WriteXattrs(Inode inode, const Metadata& found, const Metadata& wanted) {
  const auto path = XattrPath(inode);
  for (const auto& [name, value] : found.xattrs) {
    if (wanted.xattrs.contains(name)) continue;
    const int result = inode.is_open ? fremovexattr(inode.fd, name.c_str())
                                     : lremovexattr(path.c_str(), name.c_str());
    if (result < 0 && errno != ENODATA)
      ThrowErrno(fmt::format("remove the extended attribute {} of", Quote(name)), inode.name);
  }
  for (const auto& [name, value] : wanted.xattrs) {
    const auto verb = fmt::format("store the extended attribute {} of", Quote(name));
    Must(inode.is_open ? fsetxattr(inode.fd, name.c_str(), value.data(), value.size(), 0)
                       : lsetxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0),
         verb, inode.name);
  }
}

// A mode's permissions are a view of the ACL.
std::uint32_t ModeWithAcl(std::uint32_t mode, std::string_view acl) {
  posix_acl_xattr_entry entry{};
  for (auto at = sizeof(posix_acl_xattr_header); at + sizeof entry <= acl.size();
       at += sizeof entry) {
    std::memcpy(&entry, acl.data() + at, sizeof entry);
    if (entry.e_tag == ACL_USER || entry.e_tag == ACL_GROUP) continue;
    // The mask, if there is one, comes after the owning group and takes its place.
    const int shift = entry.e_tag == ACL_USER_OBJ ? 6 : entry.e_tag == ACL_OTHER ? 0 : 3;
    mode = (mode & ~(7U << shift)) | (entry.e_perm & 7U) << shift;
  }
  return mode;
}

Metadata ReadBack(Inode inode) {
  if (inode.is_open) return ReadMetadata(inode, StatOf(inode.fd));
  const auto stat = StatAt(inode.fd, inode.name);
  if (!stat) ThrowErrno("look at", inode.name);
  return ReadMetadata(inode, *stat);
}

std::string_view FirstDifference(const Metadata& a, const Metadata& b) {
  if (a.user != b.user || a.group != b.group) return "owner";
  if (a.mode != b.mode) return "mode";
  if (a.device != b.device) return "device number";
  if (a.xattrs != b.xattrs) return "extended attributes";
  return "exact time";
}

}  // namespace

Metadata ReadMetadata(Inode inode, const Stat& stat) {
  Metadata metadata{.mode = S_ISLNK(stat.st_mode) ? S_IFLNK | 0777 : stat.st_mode,
                    .user = stat.st_uid,
                    .group = stat.st_gid,
                    .seconds = stat.st_mtim.tv_sec,
                    .nanoseconds = stat.st_mtim.tv_nsec,
                    .device = S_ISCHR(stat.st_mode) || S_ISBLK(stat.st_mode) ? stat.st_rdev : 0,
                    .xattrs = ReadXattrs(inode)};
  // The file may have changed since `stat`. A later pass sees that, but until then the parts must
  // fit together, or no file system could store them.
  if (!inode.is_open && !metadata.xattrs.empty()) {
    const auto now = StatAt(inode.fd, inode.name);
    if (!now || (now->st_mode & S_IFMT) != (stat.st_mode & S_IFMT)) metadata.xattrs.clear();
  }
  if (const auto acl = metadata.xattrs.find("system.posix_acl_access");
      acl != metadata.xattrs.end())
    metadata.mode = ModeWithAcl(metadata.mode, acl->second);
  return metadata;
}

Metadata ApplyMetadata(Inode inode, const Metadata& wanted) {
  const auto [fd, name, is_open] = inode;
  const std::array times{timespec{0, UTIME_OMIT}, timespec{wanted.seconds, wanted.nanoseconds}};
  Must(
      is_open ? futimens(fd, times.data()) : utimensat(fd, name, times.data(), AT_SYMLINK_NOFOLLOW),
      "set the time of", name);
  auto found = ReadBack(inode);
  if (found == wanted) return found;
  // Otherwise the mode below could be set through a symlink.
  Expect((found.mode & S_IFMT) == (wanted.mode & S_IFMT), "the metadata of another type of file");

  // A new owner clears capabilities and setuid, and an ACL changes the mode, hence this order.
  if (found.user != wanted.user || found.group != wanted.group)
    Must(is_open ? fchown(fd, wanted.user, wanted.group)
                 : fchownat(fd, name, wanted.user, wanted.group, AT_SYMLINK_NOFOLLOW),
         "set the owner of", name);
  WriteXattrs(inode, found, wanted);
  const mode_t mode = wanted.mode & 07777;
  if (!S_ISLNK(found.mode) && (found.mode != wanted.mode || mode > 0777 || !wanted.xattrs.empty()))
    Must(is_open ? fchmod(fd, mode) : fchmodat(fd, name, mode, 0), "set the mode of", name);

  found = ReadBack(inode);
  if (found != wanted)
    throw Fatal(fmt::format("the destination's file system cannot store the {} of {}",
                            FirstDifference(found, wanted), Quote(name)));
  return found;
}

std::string EncodeMetadata(const Metadata& metadata) {
  std::string out;
  for (const std::uint64_t number :
       {std::uint64_t{metadata.mode}, std::uint64_t{metadata.user}, std::uint64_t{metadata.group},
        static_cast<std::uint64_t>(metadata.seconds),
        static_cast<std::uint64_t>(metadata.nanoseconds), metadata.device})
    AppendField(out, number);
  for (const auto& [name, value] : metadata.xattrs) {
    AppendField(out, name);
    AppendField(out, value);
  }
  return out;
}

Metadata DecodeMetadata(std::string_view bytes) {
  Reader in(bytes);
  Metadata metadata{.mode = static_cast<std::uint32_t>(in.Number(0177777)),
                    .user = static_cast<std::uint32_t>(in.Number(UINT32_MAX)),
                    .group = static_cast<std::uint32_t>(in.Number(UINT32_MAX)),
                    .seconds = static_cast<std::int64_t>(in.Number()),
                    .nanoseconds = static_cast<std::int64_t>(in.Number(999'999'999)),
                    .device = in.Number()};
  std::size_t listed = 0;
  while (!in.AtEnd()) {
    const auto name = in.Bytes();
    listed += name.size() + 1;
    Expect(IsCopiedXattr(name) && name.find('\0') == name.npos && listed <= XATTR_LIST_MAX,
           "extended attributes that no file can have");
    metadata.xattrs[std::string(name)] = in.Bytes();
  }
  return metadata;
}

Hash SumOf(const Metadata& metadata, Hash content) {
  return Combine(HashOf(EncodeMetadata(metadata)), content);
}

}  // namespace swarmctl::copier
