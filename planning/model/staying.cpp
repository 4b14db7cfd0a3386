#include "planning/model/staying.hpp"

#include <algorithm>

#include "planning/model/keeping.hpp"

namespace swarmctl::planning {
namespace {

bool IsAnonymousMount(const state::DataMount& mount) {
  return mount.kind == state::DataMount::Kind::kAnonymous;
}

template <class Nodes>
Staying HowItStaysAmong(const state::Service& service, const state::DataRequest& request,
                        const Nodes& nodes) {
  if (KeepableData(service).empty()) return Staying::kNo;
  if (PinnedByOwner(service)) return Staying::kByConstraints;
  // Another node may come to meet looser constraints, so those do not replace a pin.
  if (Keeps(service, request)) return Staying::kByPin;
  return TiedToItsNodes(service, nodes) ? Staying::kByConstraints : Staying::kNo;
}

}  // namespace

std::string KeepableData(const state::Service& service) {
  if (std::ranges::none_of(service.mounts, IsAnonymousMount)) return service.local_data;
  auto mounts = service.mounts;
  std::erase_if(mounts, IsAnonymousMount);
  return Describe(mounts);
}

std::string AnonymousData(const state::Service& service) {
  state::DataMounts mounts;
  std::ranges::copy_if(service.mounts, std::back_inserter(mounts),
                       [](const auto& mount) { return IsAnonymousMount(mount) && mount.writable; });
  return Describe(mounts);
}

bool LosesAnonymousData(const state::Service& service, const state::DataRequest& request) {
  return !AnonymousData(service).empty() && Keeps(service, request);
}

bool NeedsSoleWriter(const state::Service& service) {
  return service.overlap_label != true &&
         std::ranges::any_of(service.mounts,
                             [](const auto& mount) { return mount.Lasts() && mount.writable; });
}

Staying HowItStays(const state::Service& service, const state::DataRequest& request,
                   const state::Store& store) {
  return HowItStaysAmong(service, request, store);
}

Staying HowItStays(const state::Service& service, const state::DataRequest& request,
                   const NodeFinder& nodes) {
  return HowItStaysAmong(service, request, nodes);
}

}  // namespace swarmctl::planning
