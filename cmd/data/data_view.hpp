#pragma once

#include "cmd/terminal.hpp"
#include "state/store.hpp"

namespace swarmctl::cmd {

// What `swarmctl data` prints, as JSON and from that as text.
json::object DataJson(const state::Store& store, WallTime now);
std::string DataText(const Style& style, JsonView report);

}  // namespace swarmctl::cmd
