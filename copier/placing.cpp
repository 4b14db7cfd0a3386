#include "copier/placing.hpp"

#include <sys/statvfs.h>
#include <map>

#include "copier/staging.hpp"

namespace swarmctl::copier {
namespace {

// It holds the order, and the top folder's metadata, which moving the entries spoils.
constexpr const char* kDecisionFile = "placing";

[[noreturn]] void RefuseOccupied(const Place& place, std::string_view name) {
  throw Fatal(fmt::format("{} already has other data, such as {}", Quote(place.name), Quote(name)));
}

Usage StagedIn(int staging) {
  Usage usage;
  for (const char* part : {kStagedTree, kStagedPool}) {
    usage.files = 0;
    if (const Fd folder = TryOpenFolder(staging, part))
      ForEachName(*folder, [&](const char* name) { Measure(*folder, name, usage); });
  }
  return usage;
}

void MoveIntoPlace(const Place& place, const std::string& incoming) {
  const int top = *place.top;
  const Fd staging = TryOpenFolder(top, incoming.c_str());
  if (!staging) return;
  const auto decision = ReadSmallFile(*staging, kDecisionFile);
  if (!decision) return RemoveTree(top, incoming.c_str());
  Reader in(*decision);
  in.Bytes();
  const auto metadata = DecodeMetadata(in.Bytes());
  if (const Fd tree = TryOpenFolder(*staging, kStagedTree)) {
    for (const auto& name : NamesIn(*tree)) {
      // This fails unless it is an empty folder, and then so does the move.
      if (name == kLostAndFound) unlinkat(top, kLostAndFound, AT_REMOVEDIR);
      MoveEntry(*tree, name.c_str(), top);
    }
    Must(fsync(*tree), "save", place.name);
  }
  // The decision goes last, so that a restart can still finish all but the top folder's time.
  const auto inode = Inode::Open(top, place.name.c_str());
  ApplyMetadata(inode, metadata);
  Must(fsync(top), "save", place.name);
  RemoveTree(*staging, kStagedPool);
  RemoveTree(*staging, kStagedTree);
  RemoveTree(top, incoming.c_str());
  ApplyMetadata(inode, metadata);
  Must(fsync(top), "save", place.name);
}

}  // namespace

void CheckVacant(std::span<const Place> places) {
  for (const Place& place : places) {
    ForEachName(*place.top, [&](const char* name) {
      if (IsServiceData(*place.top, name)) RefuseOccupied(place, name);
    });
  }
}

Fd OpenStaging(const Place& place, const std::string& id) {
  const auto own = IncomingName(id);
  for (const auto& name : NamesIn(*place.top))
    if (name.starts_with(kIncomingPrefix) && name != own) RemoveTree(*place.top, name.c_str());
  return EnsureFolder(*place.top, own.c_str());
}

void CheckRoom(std::span<const Place> places, std::span<const Fd> stagings,
               std::span<const Usage> needs) {
  std::map<dev_t, Usage> by_device;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Usage staged = StagedIn(*stagings[i]);
    Usage& need = by_device[StatOf(*stagings[i]).st_dev];
    need.disk += needs[i].disk - std::min(needs[i].disk, staged.disk);
    need.inodes += needs[i].inodes - std::min(needs[i].inodes, staged.inodes);
    struct statvfs room{};
    Must(fstatvfs(*stagings[i], &room), "look at", places[i].name);
    // A file system without a fixed size or number of inodes shows a total of zero.
    if (const std::uint64_t free = room.f_bavail * room.f_frsize;
        room.f_blocks > 0 && need.disk > free)
      throw Fatal(
          fmt::format("the destination has no room for {}: {:.1f} MB more are needed, and "
                      "{:.1f} MB are free",
                      Quote(places[i].name), static_cast<double>(need.disk) / 1e6,
                      static_cast<double>(free) / 1e6));
    if (room.f_files > 0 && need.inodes > room.f_favail)
      throw Fatal(fmt::format(
          "the destination has no room for {}: {} more inodes are needed, and {} are free",
          Quote(places[i].name), need.inodes, room.f_favail));
  }
}

void DecideToPlace(std::span<const Place> places, std::span<const Fd> stagings,
                   const std::string& order) {
  CheckVacant(places);
  // The first place's record decides for all, so it is written last and removed last.
  for (std::size_t i = places.size(); i-- > 0;) {
    const Fd tree = OpenFolder(*stagings[i], kStagedTree);
    for (const auto& name : NamesIn(*places[i].top))
      if (name != kLostAndFound && StatAt(*tree, name.c_str())) RefuseOccupied(places[i], name);
    std::string decision;
    AppendField(decision, order);
    AppendField(decision, EncodeMetadata(ReadMetadata(Inode::Open(*tree, "."), StatOf(*tree))));
    ReplaceFile(*stagings[i], kDecisionFile, decision, true);
  }
}

std::optional<std::string> PlaceIfDecided(std::span<const Place> places, const std::string& id) {
  const auto incoming = IncomingName(id);
  const Fd first = TryOpenFolder(*places[0].top, incoming.c_str());
  const auto decision = first ? ReadSmallFile(*first, kDecisionFile) : std::nullopt;
  if (!decision) return std::nullopt;
  for (std::size_t i = places.size(); i-- > 0;) MoveIntoPlace(places[i], incoming);
  return std::string(Reader(*decision).Bytes());
}

}  // namespace swarmctl::copier
