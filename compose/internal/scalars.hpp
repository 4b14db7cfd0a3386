#pragma once

#include "compose/internal/node.hpp"

namespace swarmctl::compose {

// Each sets a scalar's value from its text, or rejects it. The key decides the type, not the
// quoting, so `user: 1000` and `replicas: "3"` both work.
void ReadText(Node& node, Report& report);
void ReadEntryText(Node& node, Report& report);  // A label, a variable or an option.
void ReadFlag(Node& node, Report& report);
void ReadInteger(Node& node, Report& report);
void ReadCount(Node& node, Report& report);
void ReadPortNumber(Node& node, Report& report);
void ReadFileMode(Node& node, Report& report);
void ReadRatio(Node& node, Report& report);
void ReadDuration(Node& node, Report& report);  // To nanoseconds.
void ReadBytes(Node& node, Report& report);     // "1.5GB" is binary.
void ReadCpus(Node& node, Report& report);      // To billionths.
void ReadOrder(Node& node, Report& report);
void ReadHostAddress(Node& node, Report& report);
void ReadEnvFormat(Node& node, Report& report);

// Swarm publishes a port on every address of a node, so only those that mean this are taken.
Result<void> CheckHostAddress(std::string_view address);

}  // namespace swarmctl::compose
