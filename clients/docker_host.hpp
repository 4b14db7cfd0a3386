#pragma once

#include <string>

#include "clients/curl_transport.hpp"

namespace swarmctl::clients {

inline constexpr std::string_view kDefaultDockerHost = "unix:///var/run/docker.sock";

struct DockerHost {
  std::string name;      // For messages.
  std::string base_url;  // Without a final slash.
  ConnectionOptions connection;
};

// Takes unix:// and tcp:// addresses. With `tls`, a TCP address uses ca.pem from `cert_path`, and
// cert.pem and key.pem if they are there.
Result<DockerHost> ParseDockerHost(std::string_view host, bool tls, const std::string& cert_path);

}  // namespace swarmctl::clients
