#include "state/local_data.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace swarmctl::state {
namespace {

constexpr std::array<std::string_view, 8> kNetworkFileSystems{
    "nfs", "nfs4", "cifs", "smb3", "smbfs", "ceph", "glusterfs", "lustre"};

// A volume plugin is taken for network storage, unless its name says otherwise.
bool IsLocalVolume(JsonView mount) {
  const auto driver = mount["VolumeOptions"]["DriverConfig"];
  const auto name = driver["Name"].Text();
  if (!name.empty() && name != "local") return name.find("local") != std::string_view::npos;
  const auto type = driver["Options"]["type"].Text();
  return type != "tmpfs" && std::ranges::count(kNetworkFileSystems, type) == 0;
}

// Only its name can tell: the path is on another machine.
bool IsSocket(std::string_view path) {
  return path.ends_with(".sock") || path.ends_with(".socket");
}

}  // namespace

std::string_view Name(LocalData choice) { return choice == LocalData::kKeep ? "keep" : "move"; }

Result<LocalData> ParseLocalData(std::string_view text) {
  for (const auto choice : {LocalData::kKeep, LocalData::kMove}) {
    if (EqualsIgnoringCase(Trim(text), Name(choice))) return choice;
  }
  return Error{Quote(text) + " is neither keep nor move"};
}

std::string DescribeLocalMounts(JsonView mounts) {
  std::string names;
  const auto add = [&](const std::string& name) { names += (names.empty() ? "" : " and ") + name; };
  for (const auto mount : mounts.Items()) {
    const auto type = mount["Type"].Text();
    const auto source = mount["Source"].Text();
    if (type == "volume" && IsLocalVolume(mount)) {
      add("local volume " + Quote(source.empty() ? mount["Target"].Text() : source));
    }
    if ((type == "bind" || type.empty()) && !mount["ReadOnly"].Flag() && !IsSocket(source)) {
      add("writable bind mount " + Quote(source));
    }
  }
  return names;
}

std::vector<std::string> ClusterVolumesOf(JsonView mounts) {
  std::vector<std::string> sources;
  for (const auto mount : mounts.Items()) {
    if (mount["Type"].Text() == "cluster") sources.push_back(mount["Source"].String());
  }
  return sources;
}

SharedVolumes DecodeSharedVolumes(JsonView reply) {
  SharedVolumes shared;
  std::set<std::string> single;
  for (const auto volume : reply["Volumes"].Items()) {
    const auto spec = volume["ClusterVolume"]["Spec"];
    if (!spec) continue;
    auto& sources = spec["AccessMode"]["Scope"].Text() == "multi" ? shared : single;
    sources.insert(volume["Name"].String());
    // A mount may name a group, and then gets any volume in it.
    sources.insert("group:" + spec["Group"].String());
  }
  std::erase_if(shared, [&](const std::string& source) { return single.contains(source); });
  return shared;
}

}  // namespace swarmctl::state
