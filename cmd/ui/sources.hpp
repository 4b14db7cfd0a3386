#pragma once

#include "clients/asio_loop.hpp"
#include "clients/docker_host.hpp"
#include "cmd/terminal.hpp"
#include "cmd/ui/readings.hpp"
#include "operations/config/variables.hpp"

namespace swarmctl::cmd::ui {

// Reads a manager's Engine, and never blocks `loop`. A read cannot be cancelled, so once one has
// started, `loop` must last until the process ends.
Sources EngineSources(clients::AsioLoop& loop, const Environment& environment,
                      const clients::DockerHost& docker);

}  // namespace swarmctl::cmd::ui
