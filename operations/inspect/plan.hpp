#pragma once

#include "operations/leader/published.hpp"

namespace swarmctl::operations {

// `swarmctl plan`. The leader's published settings apply where `environment` has none, and its
// memory figures too, unless `environment` sets a phase.
Result<reconcilers::Preview> ReadPlan(BlockingEngine& engine, const Environment& environment,
                                      reconcilers::DrainToPreview drain = {});

}  // namespace swarmctl::operations
