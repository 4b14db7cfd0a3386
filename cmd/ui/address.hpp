#pragma once

#include <string>
#include <string_view>

#include "api/server.hpp"

namespace swarmctl::cmd::ui {

// The value of --listen: HOST:PORT, where HOST is an IP address, "localhost" or empty. The last
// two mean 127.0.0.1, and the port 0 means any free one.
Result<api::ListenAddress> ParsePageAddress(std::string_view text);

bool IsLoopback(const api::ListenAddress& address);

// As "http://127.0.0.1:8080/TOKEN/".
std::string PageUrl(const api::ListenAddress& address, std::string_view token);

// Whether a request's Host header names this server. No name but "localhost" does, because the
// owner of any other could point it at this machine. The port is free, for the sake of tunnels.
bool IsOwnHost(const api::ListenAddress& address, std::string_view header);

}  // namespace swarmctl::cmd::ui
