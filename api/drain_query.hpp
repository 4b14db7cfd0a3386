#pragma once

#include <string_view>

#include "planning/drain/options.hpp"

namespace swarmctl::api {

// Reads timeout, at_most and local_data from a request's target. Any other parameter is ignored, as
// it is on every route.
Result<planning::DrainOptions> ParseDrainQuery(std::string_view target);

}  // namespace swarmctl::api
