#pragma once

#include <string>
#include <string_view>

#include "stack/live/reading.hpp"

// What the Engine's API does not tell, swarmctl asks of itself in a container on the manager.
namespace swarmctl::operations::install {

inline constexpr std::string_view kManagersSocket = "/var/run/docker.sock";
// The flags that make swarmctl answer there.
inline constexpr std::string_view kSocketGroupFlag = "--print-socket-group";
inline constexpr std::string_view kLocalTokenFlag = "--local";

// The group of the manager's Docker socket. `image` must be on the manager.
Result<std::string> FindSocketGroup(clients::BlockingEngine& engine, const std::string& image);

// Removes the container that an interrupted FindSocketGroup has left, if there is one.
Result<void> RemoveHelperContainer(clients::BlockingEngine& engine);

// From the controller's container on this manager.
Result<std::string> ReadDrainToken(clients::BlockingEngine& engine);

}  // namespace swarmctl::operations::install
