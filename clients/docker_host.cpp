#include "clients/docker_host.hpp"

#include <fmt/core.h>
#include <sys/un.h>
#include <filesystem>

#include "base/text.hpp"
#include "state/address.hpp"

namespace swarmctl::clients {
namespace {

Result<DockerHost> UnixHost(std::string_view host, std::string_view path) {
  if (path.empty() || path.size() >= sizeof(sockaddr_un::sun_path)) {
    return Error{fmt::format("{} needs a socket path of 1 to {} bytes", Quote(host),
                             sizeof(sockaddr_un::sun_path) - 1)};
  }
  return DockerHost{std::string(host), "http://docker", {.unix_socket = std::string(path)}};
}

Result<DockerHost> TcpHost(std::string_view host, std::string_view authority, bool tls,
                           const std::filesystem::path& certificates) {
  if (authority.ends_with('/')) authority.remove_suffix(1);
  const auto name = state::WithoutPort(authority);
  const auto end = authority.starts_with('[') ? name.size() + 2 : name.size();
  const auto port = end >= authority.size() ? (tls ? 2376 : 2375)
                                            : ParseInteger(authority.substr(end + 1)).value_or(0);
  if (name.empty() || name.find_first_of("/@?# ") != std::string_view::npos || port < 1 ||
      port > 65535) {
    return Error{"a TCP address must read tcp://HOST or tcp://HOST:PORT"};
  }
  DockerHost parsed{std::string(host), fmt::format("{}://{}:{}", tls ? "https" : "http",
                                                   authority.substr(0, end), port)};
  if (!tls) return parsed;

  std::error_code ignored;
  if (!exists(certificates / "ca.pem", ignored)) {
    return Error{fmt::format("TLS needs {}; set DOCKER_CERT_PATH to the folder that holds it",
                             Quote((certificates / "ca.pem").string()))};
  }
  parsed.connection.ca_file = certificates / "ca.pem";
  if (exists(certificates / "cert.pem", ignored)) {
    parsed.connection.certificate_file = certificates / "cert.pem";
    parsed.connection.key_file = certificates / "key.pem";
  }
  return parsed;
}

}  // namespace

Result<DockerHost> ParseDockerHost(std::string_view host, bool tls, const std::string& cert_path) {
  if (host.starts_with("unix://")) return UnixHost(host, host.substr(7));
  if (host.starts_with("tcp://")) return TcpHost(host, host.substr(6), tls, cert_path);
  return Error{fmt::format("{} starts with neither unix:// nor tcp://", Quote(host))};
}

}  // namespace swarmctl::clients
