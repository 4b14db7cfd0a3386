#pragma once

#include "planning/model/rules.hpp"
#include "reconcilers/status.hpp"

namespace swarmctl::reconcilers {

// Adds each rule that is in force, for programs and for people. `status` and `plan` share it.
inline void DescribeRules(const planning::AutomaticRules& rules,
                          std::vector<Status::HeldBy>& held_by, std::vector<std::string>& notes) {
  for (const auto& rule : rules.in_force) {
    held_by.push_back({std::string(Name(rule.rule)), rule.until});
    notes.push_back("automatic passes are " + Describe(rule));
  }
}

}  // namespace swarmctl::reconcilers
