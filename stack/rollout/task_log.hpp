#pragma once

#include <string>
#include <vector>

#include "stack/live/reading.hpp"

namespace swarmctl::stack {

// The last lines that a task printed, made printable. None if they cannot be read, as with a node
// that is down or a log driver that keeps nothing.
std::vector<std::string> ReadLogTail(BlockingEngine& engine, const std::string& task, bool tty);

}  // namespace swarmctl::stack
