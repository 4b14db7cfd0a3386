#pragma once

#include <string>

#include "api/server.hpp"
#include "clients/curl_transport.hpp"

namespace swarmctl::operations {

// A client for the controller on this machine.
class LocalApi {
 public:
  LocalApi(const api::ListenAddress& listen, std::string token);

  // A status other than 2xx gives the controller's own message as the error.
  Result<json::value> Call(std::string method, const std::string& path,
                           Duration timeout = std::chrono::seconds(10));

  // The same, without waiting: it goes on during later calls and pauses.
  void Start(std::string method, const std::string& path, Duration timeout, std::stop_token stop,
             Callback<json::value> then);

  void Pause(Duration time) { loop_.Sleep(time); }

 private:
  clients::AsioLoop loop_;
  clients::CurlTransport transport_{loop_, {}};
  std::string authority_;
  std::string token_;
};

}  // namespace swarmctl::operations
