#pragma once

#include <memory>
#include <string>

#include "clients/asio_loop.hpp"
#include "clients/http.hpp"

namespace swarmctl::clients {

struct ConnectionOptions {
  std::string unix_socket;
  // PEM files. Without ca_file, the system's certificate authorities are trusted.
  std::string ca_file;
  std::string certificate_file;
  std::string key_file;
  bool use_proxy = false;  // Honour http_proxy, https_proxy and no_proxy.
};

// libcurl's multi interface, driven by the loop. Speaks HTTP and HTTPS; follows no redirect.
class CurlTransport final : public Transport {
 public:
  CurlTransport(AsioLoop& loop, ConnectionOptions options);
  ~CurlTransport() override;

  void Send(HttpRequest request, std::stop_token stop, Callback<HttpResponse> then) override;

 private:
  class Multi;
  std::unique_ptr<Multi> multi_;
};

}  // namespace swarmctl::clients
