#pragma once

#include <string_view>

namespace swarmctl::test {

// Whatever a copy's receiver is sent, nothing beside its staging folder changes.
void FuzzStaging(std::string_view input);

}  // namespace swarmctl::test
