#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compose/internal/node.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

struct Interpolated {
  std::string text;
  std::vector<std::string> unset;  // Variables that had no value and no default.
};

// $$, $NAME, ${NAME}, and ${NAME-x}, ${NAME+x} and ${NAME?x} with or without a colon, nested.
// Errors never quote the text, which may be a password.
Result<Interpolated> Interpolate(std::string_view text, const Variables& variables);

// Interpolates every value below `root`. Keys stay as they are.
void InterpolateTree(Node& root, const Variables& variables, Report& report);

}  // namespace swarmctl::compose
