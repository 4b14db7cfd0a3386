#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "operations/install/managers.hpp"
#include "operations/install/settings.hpp"
#include "state/store.hpp"

// What install does so that the treatment of local data never changes behind an operator's back.
namespace swarmctl::operations::install {

inline constexpr std::string_view kLocalDataSetting = "SWARMCTL_LOCAL_DATA";
inline constexpr std::string_view kSharedPathsSetting = "SWARMCTL_SHARED_PATHS";

// The installed controller moves a service without its data unless it is told otherwise. Every
// later compose.yml lists the two settings above, even where they are empty.
bool HasOldDataDefaults(const stack::Cluster& cluster);

// The services and nodes as a controller with these settings will see them, whichever of the
// managers leads. It has no tasks.
Result<state::Store> ReadAsController(const stack::Cluster& cluster, const Managers& managers,
                                      const Settings& settings);

// The services that an upgrade from the old defaults would make wait for a node. Each is named with
// its data.
struct ChangedTreatment {
  std::vector<std::string> undecided;  // Nothing covers them, so the upgrade is refused.
  std::vector<std::string> pinned;     // With `keep`, they no longer fail over when a node dies.
};
ChangedTreatment FindChangedTreatment(const state::Store& store);

// Names each service, and every way to decide.
Error UndecidedRefusal(const std::vector<std::string>& undecided);

// Asks until it gets an answer. An empty one leaves the setting unset, and the end of `in` fails.
Result<std::optional<state::LocalData>> AskForLocalData(std::istream& in, std::ostream& out);

}  // namespace swarmctl::operations::install
