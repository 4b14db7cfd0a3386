#pragma once

#include <array>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/time.hpp"
#include "copier/files.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace swarmctl::copier {

// A connection whose other end has proved that it has the key. Its calls throw Lost.
struct Connection {
  struct Free {
    void operator()(ssl_st* state) const;
  };

  // Returns how long it waited for the network, as opposed to the reader.
  Duration Write(std::string_view bytes);
  // Zero if nothing came in time.
  std::size_t Read(char* into, std::size_t most, Duration patience);

  Fd socket;
  std::unique_ptr<ssl_st, Free> ssl;
};

// TLS 1.3 with a key that both sides have, and no certificates.
class Tls {
 public:
  Tls(const std::string& key_file, const std::string& copy_id);
  Tls(const Tls&) = delete;
  ~Tls();

  Connection Dial(const std::string& host, std::uint16_t port) const;
  // The handshake is still to be made.
  Connection Wrap(Fd socket) const;

 private:
  std::array<unsigned char, 32> key_{};
  ssl_ctx_st* context_ = nullptr;
};

// Makes handshakes on a thread of its own, many at a time, so that strangers hold up nobody.
class Listener {
 public:
  Listener(const Tls& tls, const std::string& address, std::uint16_t port);

  // A later connection with the key ends this one, whose sender must have gone.
  std::optional<Connection> Accept(Duration patience);

 private:
  void Serve(const std::stop_token& stop);
  void Offer(Connection connection);

  const Tls& tls_;
  Fd socket_;
  std::mutex mutex_;
  std::condition_variable offered_;
  std::optional<Connection> waiting_;
  Fd current_;
  std::jthread thread_;
};

}  // namespace swarmctl::copier
