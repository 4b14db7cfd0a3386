#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "api/server.hpp"

namespace swarmctl::cmd::ui {

struct Site {
  api::ListenAddress address;
  std::string token;
  // The body of "state", for a page that already has all up to the revision `since`.
  std::function<json::object(std::int64_t since)> state;
};

// Serves /TOKEN/, the page's files beside it, and /TOKEN/state?since=REVISION.
api::Response ServePage(const Site& site, const api::Request& request);

}  // namespace swarmctl::cmd::ui
