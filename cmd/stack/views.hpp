#pragma once

#include <string>
#include <vector>

#include "cmd/terminal.hpp"
#include "stack/commands.hpp"

// What `stack history` and `stack status` print.
namespace swarmctl::cmd {

json::array RevisionsAsJson(const std::vector<stack::ListedRevision>& revisions);
std::string RevisionsAsText(const std::vector<stack::ListedRevision>& revisions,
                            const Style& style);

json::object StackStatusAsJson(const stack::StackStatus& status);
std::string StackStatusAsText(const stack::StackStatus& status, const Style& style);

}  // namespace swarmctl::cmd
