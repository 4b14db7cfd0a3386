#pragma once

#include <string>
#include <vector>

#include "compose/convert.hpp"
#include "planning/model/rollout_fit.hpp"
#include "stack/plan/plan.hpp"

namespace swarmctl::stack {

// Engine API specs, without the data of secrets.
json::object Render(const compose::UnresolvedStack& stack);

// The steps that write, and the leftovers that count as drift: a service always, since it runs
// though the manifest does not say so; anything else only if it is to be pruned.
std::vector<Step> Differences(const Plan& plan, const PlanOptions& options);

// Neither shows the data of a secret or the value of a variable.
std::string StepsAsText(const std::vector<Step>& steps);
json::array StepsAsJson(const std::vector<Step>& steps);

json::array HangsAsJson(const std::vector<planning::Hang>& hangs);

}  // namespace swarmctl::stack
