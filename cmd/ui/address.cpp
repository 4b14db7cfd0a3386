#include "cmd/ui/address.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "operations/config/variables.hpp"
#include "state/address.hpp"

namespace swarmctl::cmd::ui {
namespace {

bool IsWildcard(std::string_view host) { return host == "0.0.0.0" || host == "::"; }

std::string_view WithoutBrackets(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

}  // namespace

Result<api::ListenAddress> ParsePageAddress(std::string_view text) {
  Error wrong{Quote(text) + " is not :PORT, localhost:PORT, IPV4:PORT or [IPV6]:PORT"};
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return wrong;
  const auto port = operations::IntegerBetween(0, 65535)(text.substr(colon + 1));
  auto host = text.substr(0, colon);
  if (!port || (host.find(':') != std::string_view::npos && !host.starts_with('['))) return wrong;

  host = host.empty() || host == "localhost" ? "127.0.0.1" : WithoutBrackets(host);
  auto address = IsWildcard(host) ? std::string(host) : state::CanonicalAddress(host);
  if (address.empty()) return wrong;
  return api::ListenAddress{std::move(address), static_cast<std::uint16_t>(*port)};
}

bool IsLoopback(const api::ListenAddress& address) {
  return address.host == "::1" || address.host.starts_with("127.");
}

std::string PageUrl(const api::ListenAddress& address, std::string_view token) {
  std::string host = IsWildcard(address.host) ? "127.0.0.1" : address.host;
  if (host.find(':') != std::string::npos) host = fmt::format("[{}]", host);
  return fmt::format("http://{}:{}/{}/", host, address.port, token);
}

bool IsOwnHost(const api::ListenAddress& address, std::string_view header) {
  const auto name = state::WithoutPort(header);
  const bool everywhere = IsWildcard(address.host);
  if (EqualsIgnoringCase(name, "localhost")) return everywhere || IsLoopback(address);
  const auto named = state::CanonicalAddress(name);
  return everywhere ? !named.empty() : named == address.host;
}

}  // namespace swarmctl::cmd::ui
