#include "api/server.hpp"

#include <fmt/core.h>
#include <netinet/tcp.h>
#include <algorithm>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <map>

#include "base/text.hpp"
#include "state/address.hpp"

namespace swarmctl::api {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::string_view kResponseStart = "HTTP/1.1 ";
constexpr Duration kLinger = std::chrono::seconds(1);
constexpr Duration kAcceptPause = std::chrono::milliseconds(100);

std::string Serialize(const Response& response, bool with_body) {
  const auto body = ValidUtf8(response.body);
  auto text = fmt::format(
      "{}{} {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nConnection: close\r\n", kResponseStart,
      response.status, std::string_view(obsolete_reason(http::int_to_status(response.status))),
      response.content_type, body.size());
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
  text += "\r\n";
  if (with_body) text += body;
  return text;
}

// Finds out within about 20 seconds that a waiting caller's machine has vanished.
void EnableKeepAlive(tcp::socket& socket) {
  const auto set = [&](int level, int option, int value) {
    setsockopt(socket.native_handle(), level, option, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 5);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 5);
  set(IPPROTO_TCP, TCP_KEEPCNT, 3);
}

// A way to turn a client away before its request reaches the handler.
struct Rejection {
  Rejection(telemetry::Metrics& metrics, const std::string& reason, int status,
            std::string_view message)
      : count(metrics.Counter("swarmctl_http_rejections_total",
                              "Connections turned away before their request was served.",
                              {{"reason", reason}})),
        response(ErrorResponse(status, message)) {}

  const Response& Use() const {
    count.Increment();
    return response;
  }

  prometheus::Counter& count;
  Response response;
};

class Connection;

// What connections share. A closed connection never touches it, since it may be gone.
struct Shared {
  clients::AsioLoop& loop;
  telemetry::Metrics& metrics;
  Handler handler;
  Limits limits;
  std::list<std::shared_ptr<Connection>> connections;  // The open ones, oldest first.

  Rejection malformed{metrics, "malformed", 400, "the request is not valid HTTP"};
  Rejection slow{metrics, "slow", 408,
                 "the request did not arrive within " + FormatDuration(limits.client_time)};
  Rejection large_body{metrics, "large_body", 413,
                       fmt::format("the body is larger than {} bytes", limits.body_bytes)};
  Rejection large_header{metrics, "large_header", 431,
                         fmt::format("the header is larger than {} bytes", limits.header_bytes)};
  Rejection displaced{metrics, "displaced", 503, "too many connections"};
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Shared& shared, tcp::socket socket, std::string peer)
      : shared_(shared),
        socket_(std::move(socket)),
        peer_(std::move(peer)),
        input_(shared.limits.header_bytes) {}

  bool AwaitsHandler() const { return stage_ == Stage::kHandling; }
  const std::string& Peer() const { return peer_; }

  void Start() {
    place_ = shared_.connections.insert(shared_.connections.end(), shared_from_this());
    error_code ignored;
    socket_.non_blocking(true, ignored);
    parser_.header_limit(shared_.limits.header_bytes);
    parser_.body_limit(shared_.limits.body_bytes);
    SetDeadline(shared_.limits.client_time, [this] { Reject(shared_.slow); });
    http::async_read(socket_, input_, parser_, Step(&Connection::OnRequest));
  }

  // Frees the socket at once, with a parting word if the client is owed one.
  void Displace() {
    if (stage_ == Stage::kReading) SendNow(Serialize(shared_.displaced.Use(), true));
    Close();
  }

  void WindUp() {
    if (stage_ == Stage::kReading) Close();
    if (stage_ == Stage::kHandling) Answer(Serialize(ErrorResponse(503, "shutting down"), true));
  }

  void Close() {
    if (std::exchange(stage_, Stage::kClosed) == Stage::kClosed) return;
    const auto self = shared_from_this();
    shared_.connections.erase(place_);
    error_code ignored;
    socket_.close(ignored);
    deadline_.Reset();
    caller_.Reset();
  }

 private:
  enum class Stage { kReading, kHandling, kAnswering, kClosed };

  // A completion handler that runs `next`, unless the connection has left its present stage.
  std::function<void(error_code, std::size_t)> Step(void (Connection::*next)(error_code)) {
    return [self = shared_from_this(), stage = stage_, next](error_code error, std::size_t) {
      if (self->stage_ == stage) ((*self).*next)(error);
    };
  }

  void SetDeadline(Duration time, std::function<void()> then) {
    shared_.loop.After(time, deadline_.Reset(), std::move(then));
  }

  std::size_t SendNow(std::string_view text) {
    error_code ignored;
    return socket_.send(asio::buffer(text), 0, ignored);
  }

  void OnRequest(error_code error) {
    if (error == http::error::body_limit) return Reject(shared_.large_body);
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      return Reject(shared_.large_header);
    }
    if (error && !parser_.got_some()) return Close();
    if (error) return Reject(shared_.malformed);

    stage_ = Stage::kHandling;
    deadline_.Reset();
    const auto& message = parser_.get();
    const bool head = message.method() == http::verb::head;
    const Request request{head ? "GET" : std::string(message.method_string()),
                          message.target(),
                          message[http::field::authorization],
                          peer_,
                          message[http::field::host],
                          message.body()};
    shared_.handler(request, caller_.Token(), [weak = weak_from_this(), head](Response response) {
      const auto self = weak.lock();
      if (self && self->stage_ == Stage::kHandling) self->Answer(Serialize(response, !head));
    });
    if (stage_ != Stage::kHandling) return;
    EnableKeepAlive(socket_);
    WatchCaller({});
  }

  void WatchCaller(error_code error) {
    if (!error) {
      return socket_.async_read_some(asio::buffer(scrap_), Step(&Connection::WatchCaller));
    }
    if (error != asio::error::eof) return Close();
    // A client that hung up and one that only shut its sending half look alike until we write:
    // the first resets the connection. So send the bytes that every response starts with.
    sent_early_ = SendNow(kResponseStart);
    socket_.async_wait(tcp::socket::wait_error, [self = shared_from_this()](error_code) {
      if (self->stage_ == Stage::kHandling) self->Close();
    });
  }

  void Reject(const Rejection& rejection) { Answer(Serialize(rejection.Use(), true)); }

  void Answer(std::string response) {
    stage_ = Stage::kAnswering;
    error_code ignored;
    socket_.cancel(ignored);
    output_ = std::move(response);
    SetDeadline(shared_.limits.client_time, [this] { Close(); });
    asio::async_write(socket_, asio::buffer(output_) + sent_early_, Step(&Connection::OnAnswered));
  }

  // Closing with input unread would send a reset, which can overtake the response.
  void OnAnswered(error_code error) {
    if (!error) socket_.shutdown(tcp::socket::shutdown_send, error);
    SetDeadline(kLinger, [this] { Close(); });
    Linger(error);
  }

  void Linger(error_code error) {
    if (error) return Close();
    socket_.async_read_some(asio::buffer(scrap_), Step(&Connection::Linger));
  }

  Shared& shared_;
  std::list<std::shared_ptr<Connection>>::iterator place_;
  tcp::socket socket_;
  std::string peer_;
  Stage stage_ = Stage::kReading;
  boost::beast::flat_buffer input_;
  http::request_parser<http::string_body> parser_;
  std::array<char, 4096> scrap_{};  // For input that follows the request.
  std::string output_;
  std::size_t sent_early_ = 0;
  Scope deadline_;
  Scope caller_;
};

}  // namespace

class Server::Listener {
 public:
  Listener(clients::AsioLoop& loop, telemetry::Metrics& metrics, Handler handler, Limits limits)
      : shared_{loop, metrics, std::move(handler), limits}, acceptor_(loop.Context()) {}

  ~Listener() {
    while (HasConnections()) shared_.connections.front()->Close();
  }

  Result<std::uint16_t> Listen(const ListenAddress& address) {
    error_code error;
    tcp::endpoint endpoint(tcp::v6(), address.port);
    if (!address.host.empty()) endpoint.address(asio::ip::make_address(address.host, error));
    if (!error) error = Bind(endpoint);
    if (error && address.host.empty() && error != asio::error::address_in_use) {
      error = Bind({tcp::v4(), address.port});  // A kernel without IPv6.
    }
    if (error) {
      return Error{fmt::format("cannot listen on {}:{}: {}", Printable(address.host), address.port,
                               error.message())};
    }
    Accept();
    return acceptor_.local_endpoint().port();
  }

  void Close() {
    scope_.Reset();
    error_code ignored;
    acceptor_.close(ignored);
    for (const auto& connection : std::list(shared_.connections)) {
      connection->WindUp();
    }
  }

  bool HasConnections() const { return !shared_.connections.empty(); }

 private:
  error_code Bind(const tcp::endpoint& endpoint) {
    acceptor_ = tcp::acceptor(shared_.loop.Context());
    error_code error;
    acceptor_.open(endpoint.protocol(), error);
    if (!error) acceptor_.set_option(tcp::acceptor::reuse_address(true), error);
    if (!error && endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false), error);
    if (!error) acceptor_.bind(endpoint, error);
    if (!error) acceptor_.listen(tcp::acceptor::max_listen_connections, error);
    return error;
  }

  void Accept() {
    acceptor_.async_accept([this, stop = scope_.Token()](error_code error, tcp::socket socket) {
      if (stop.stop_requested()) return;
      if (error) {
        // Out of descriptors, most likely.
        MakeRoom(0);
        return shared_.loop.After(kAcceptPause, stop, [this] { Accept(); });
      }
      const auto remote = socket.remote_endpoint(error);
      if (!error) {
        MakeRoom(shared_.limits.connections);
        const auto peer = state::CanonicalAddress(remote.address().to_string());
        std::make_shared<Connection>(shared_, std::move(socket), peer)->Start();
      }
      Accept();
    });
  }

  // Refusing the newcomer instead would let idle connections lock out drains and health checks.
  void MakeRoom(std::size_t limit) {
    if (shared_.connections.size() < limit) return;
    std::vector<Connection*> counted;
    std::map<std::string_view, int> held;
    for (const auto& connection : shared_.connections) {
      if (connection->AwaitsHandler()) continue;
      counted.push_back(connection.get());
      ++held[connection->Peer()];
    }
    if (counted.empty() || counted.size() < limit) return;
    const auto held_by_peer = [&](const Connection* connection) {
      return held[connection->Peer()];
    };
    (*std::ranges::max_element(counted, {}, held_by_peer))->Displace();
  }

  Shared shared_;
  tcp::acceptor acceptor_;
  Scope scope_;
};

Server::Server(clients::AsioLoop& loop, telemetry::Metrics& metrics, Handler handler, Limits limits)
    : listener_(std::make_unique<Listener>(loop, metrics, std::move(handler), limits)) {}
Server::~Server() = default;

Result<std::uint16_t> Server::Listen(const ListenAddress& address) {
  return listener_->Listen(address);
}
void Server::Close() { listener_->Close(); }
bool Server::HasConnections() const { return listener_->HasConnections(); }

}  // namespace swarmctl::api
