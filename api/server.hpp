#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "api/message.hpp"
#include "clients/asio_loop.hpp"
#include "telemetry/metrics.hpp"

namespace swarmctl::api {

struct ListenAddress {
  std::string host;  // An IP address, or empty for every address of both families.
  std::uint16_t port = 9876;
};

struct Limits {
  std::uint32_t header_bytes = 8U << 10U;
  std::uint32_t body_bytes = 16U << 10U;
  // To send the whole request, and again to take the whole response.
  Duration client_time = std::chrono::seconds(5);
  // Not counting those that wait for the handler: only a token holder can wait, on one node's
  // drain. One more displaces the oldest connection of the address that holds the most.
  std::size_t connections = 256;
};

// HTTP/1.1, one request to a connection.
class Server {
 public:
  Server(clients::AsioLoop& loop, telemetry::Metrics& metrics, Handler handler, Limits limits = {});
  ~Server();

  // Gives the port, which the system chooses if `address` has 0.
  Result<std::uint16_t> Listen(const ListenAddress& address);

  // Stops listening, drops the connections that have sent no request yet, and answers 503 to those
  // that still wait. The last one then closes within `client_time` and a second.
  void Close();
  bool HasConnections() const;

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace swarmctl::api
