#pragma once

#include <string>
#include <vector>

#include "cmd/terminal.hpp"
#include "stack/status.hpp"

// What `stack history` and `stack status` print.
namespace swarmctl::cmd {

json::array RevisionsAsJson(const stack::History& history, const stack::Cluster& cluster);
std::string RevisionsAsText(const stack::History& history, const stack::Cluster& cluster,
                            const Style& style);

json::object StackStatusAsJson(const stack::StackStatus& status);
std::string StackStatusAsText(const stack::StackStatus& status, const Style& style);

}  // namespace swarmctl::cmd
