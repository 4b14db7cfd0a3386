#pragma once

#include <optional>
#include <string>
#include <vector>

#include "state/copies.hpp"
#include "state/store.hpp"
#include "state/temporary.hpp"

// The temporary services that copies need, and their specs.
namespace swarmctl::planning {

struct Copier {
  std::string name;
  state::NodeId node;
  std::optional<state::CopyJob> job;
  std::string pulls;  // With no job: the image that it makes the node pull. It never starts.

  // It needs the copy's own network and key, which are both called LinkName.
  bool Linked() const {
    return job && (job->role == state::CopyJob::Role::kSend ||
                   job->role == state::CopyJob::Role::kReceive);
  }
};

std::string LinkName(std::string_view copy);
std::string CopierName(std::string_view copy, state::CopyJob::Role role);
// What the receiver must repeat, to show that its last pass began after the services had stopped.
std::string OrderOf(const state::Copy& copy);

std::vector<Copier> CopiersOf(const state::Copy& copy, const state::Store& store,
                              std::int64_t limit);
// For one that has a duty.
Copier CopierOf(const state::OldCopy& old);

// `owners` are the specs of the services that move. A volume that the destination lacks is created
// by the copier's mount, so that must have their labels and driver options.
json::object CopierSpec(const Copier& copier, const std::string& image,
                        const state::Temporaries& existing, const std::vector<JsonView>& owners);
json::object LinkNetworkSpec(std::string_view copy);
json::object LinkSecretSpec(std::string_view copy, const std::string& key_in_base64);

}  // namespace swarmctl::planning
