#pragma once

#include "compose/internal/node.hpp"

namespace swarmctl::compose {

// Each rewrites a short form as the long one, and leaves any other value as it is. Merging and
// conversion therefore see one form only.
void ExpandToList(Node& node, Report& report);       // a -> [a]
void ExpandCommand(Node& node, Report& report);      // a "b c" -> [a, b c]
void ExpandHealthTest(Node& node, Report& report);   // a -> [CMD-SHELL, a]
void ExpandAssignments(Node& node, Report& report);  // [a=b, c] -> {a: b, c: null}
void ExpandNames(Node& node, Report& report);        // [a] -> {a: null}
void ExpandHosts(Node& node, Report& report);        // {a: ip} or [a=ip] -> ["ip a"]
void ExpandSource(Node& node, Report& report);       // a -> {source: a}
void ExpandPath(Node& node, Report& report);         // a -> {path: a}
void ExpandService(Node& node, Report& report);      // a -> {service: a}
void ExpandUlimit(Node& node, Report& report);       // 1 -> {soft: 1, hard: 1}
void ExpandExternal(Node& node, Report& report);     // external: {name: a} -> external, name
void ExpandPorts(Node& node, Report& report);        // ["80-81:90-91"] -> two mappings
void ExpandMount(Node& node, Report& report);        // a:/b:ro -> {type: volume, ...}

}  // namespace swarmctl::compose
