#pragma once

#include <string>

#include "cmd/terminal.hpp"

namespace swarmctl::cmd {

// How many findings in the JSON of `swarmctl doctor` have this severity.
std::int64_t CountFindings(JsonView report, std::string_view severity);

// That JSON, for a person. Services that have the very same finding share a paragraph.
std::string FindingsText(const Style& style, JsonView report);

}  // namespace swarmctl::cmd
