#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace swarmctl::state {

// One spelling for each IP address; an IPv4-mapped one becomes plain IPv4. Empty for anything
// else, and for the placeholders 0.0.0.0 and ::, which identify nobody.
std::string CanonicalAddress(std::string_view text);

// "10.0.0.1:2377" and "[::1]:80" without the port. Text with no port is returned as it is.
std::string_view WithoutPort(std::string_view text);

// Whether `address` is the address, or lies in the CIDR block, that `range` names. Nothing if
// `range` is neither.
std::optional<bool> AddressInRange(std::string_view address, std::string_view range);

// "10.1.0.9/24" is "10.1.0.0/24". Nothing if the text is not a subnet.
std::optional<std::string> CanonicalSubnet(std::string_view text);

}  // namespace swarmctl::state
