#pragma once

#include <string_view>

#include "compose/internal/conversion.hpp"

namespace swarmctl::compose {

// Each reports what the manifest's Allow policy forbids, and does nothing without a policy.
void CheckHostPath(std::string_view path, const Place& place, Conversion& conversion);
void CheckVolumeOptions(const Node& volume, Conversion& conversion);
void CheckOutsider(std::string_view section, const Node& definition, Conversion& conversion);

// A file to be read on this machine must be in the manifest's folder or an allowed host path.
bool CheckLocalFile(std::string_view path, const Place& place, const Manifest& manifest,
                    Report& report);

}  // namespace swarmctl::compose
