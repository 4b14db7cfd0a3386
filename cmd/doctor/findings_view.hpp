#pragma once

#include "cmd/terminal.hpp"
#include "operations/inspect/findings.hpp"

namespace swarmctl::cmd {

// Services that have the very same finding share a paragraph.
std::string FindingsText(const Style& style, const operations::Findings& report);

}  // namespace swarmctl::cmd
