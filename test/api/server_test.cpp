#include "api/server.hpp"

#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <array>
#include <list>
#include <thread>

namespace swarmctl::api {
namespace {

using namespace std::chrono_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

// A plain socket, so that a test decides every byte and how the connection ends.
class RawClient {
 public:
  RawClient(std::uint16_t port, std::string_view request, const char* source = "127.0.0.1") {
    const sockaddr_in from{AF_INET, 0, {inet_addr(source)}};
    const sockaddr_in to{AF_INET, htons(port), {inet_addr("127.0.0.1")}};
    EXPECT_EQ(bind(socket_, reinterpret_cast<const sockaddr*>(&from), sizeof from), 0);
    EXPECT_EQ(connect(socket_, reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
    Send(request);
  }
  RawClient(const RawClient&) = delete;
  ~RawClient() { close(socket_); }

  void Send(std::string_view text) const { send(socket_, text.data(), text.size(), MSG_NOSIGNAL); }
  void StopSending() const { shutdown(socket_, SHUT_WR); }

  // Takes what has arrived; true once the server has finished.
  bool Poll() {
    std::array<char, 4096> block{};
    const auto size = recv(socket_, block.data(), block.size(), MSG_DONTWAIT);
    if (size > 0) received.append(block.data(), size);
    return size == 0 || (size < 0 && errno != EAGAIN);
  }

  std::string received;

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

constexpr std::string_view kPlainRequest = "GET /now HTTP/1.1\r\n\r\n";
constexpr std::string_view kWaitingRequest = "POST /wait HTTP/1.1\r\n\r\n";

// Its handler echoes the request, except that /wait is kept for the test to answer.
class ServerTest : public testing::Test {
 protected:
  void Listen(Limits limits = {.client_time = 1h}) {
    const auto handle = [this](const Request& request, std::stop_token stop, Respond respond) {
      if (request.target != "/wait") {
        return respond({200, request.method + "|" + request.authorization + "|" + request.peer});
      }
      caller = std::move(stop);
      waiting = std::move(respond);
    };
    port = server.emplace(loop, metrics, handle, limits).Listen({"", 0}).value();
  }

  void Await(const std::function<bool()>& condition) {
    const auto deadline = loop.Now() + 60s;
    while (!condition()) {
      if (loop.Now() > deadline) throw std::runtime_error("the condition never held");
      bool ticked = false;
      loop.After(1ms, {}, [&] { ticked = true; });
      loop.RunUntil([&] { return ticked; });
    }
  }

  std::string Answer(RawClient& client) {
    Await([&] { return client.Poll(); });
    return client.received;
  }

  std::string Exchange(std::string_view request) {
    RawClient client(port, request);
    return Answer(client);
  }

  clients::AsioLoop loop;
  telemetry::Metrics metrics;
  std::optional<Server> server;
  std::uint16_t port = 0;
  std::stop_token caller;
  Respond waiting;
};

TEST_F(ServerTest, ThePeerIsTheSourceAddressWhateverTheHeadersSay) {
  Listen();
  RawClient client(port,
                   "POST /now HTTP/1.1\r\nauthorization: Bearer x\r\nContent-Length: 2\r\n"
                   "X-Forwarded-For: 192.0.2.7\r\n\r\n{}",
                   "127.0.0.2");
  EXPECT_THAT(Answer(client), StartsWith("HTTP/1.1 200 OK\r\n"));
  EXPECT_THAT(client.received, EndsWith("\r\n\r\nPOST|Bearer x|127.0.0.2"));
  EXPECT_THAT(Exchange("HEAD /now HTTP/1.0\r\n\r\n"), EndsWith("close\r\n\r\n"));
}

TEST_F(ServerTest, RefusesWhatIsTooLargeOrNotHttp) {
  Listen();
  const std::string post = "POST /now HTTP/1.1\r\n";
  const auto filler = [](std::size_t size) { return std::string(size, 'x'); };
  for (const auto& [request, status] : clients::Pairs{
           {post + "A: " + filler(8000) + "\r\n\r\n", "200"},
           {post + "A: " + filler(8200) + "\r\n\r\n", "431"},
           {"GET /" + filler(30000), "431"},
           {post + "Content-Length: 16384\r\n\r\n" + filler(16384), "200"},
           {post + "Content-Length: 16385\r\n\r\n" + filler(16385), "413"},
           {post + "Content-Length: 99999999999\r\n\r\n", "413"},
           {post + "Transfer-Encoding: chunked\r\n\r\n4001\r\n", "413"},
           {post + "Content-Length: -1\r\n\r\n", "400"},
           {"\x16\x03\x01 hello\r\n\r\n", "400"},
       }) {
    EXPECT_THAT(Exchange(request), StartsWith("HTTP/1.1 " + status)) << request.substr(0, 60);
  }
  EXPECT_THAT(metrics.Text(), HasSubstr(R"(rejections_total{reason="large_body"} 3)"));
}

TEST_F(ServerTest, IdleAndTricklingClientsRunOutOfTimeButAWaitingOneDoesNot) {
  Listen({.client_time = 200ms});
  RawClient patient(port, kWaitingRequest);
  RawClient idle(port, "");
  RawClient trickling(port, "GET /now HTTP/1.1\r\nA: ");
  Await([&] {
    trickling.Send("x");
    return trickling.Poll();
  });
  EXPECT_THAT(trickling.received, StartsWith("HTTP/1.1 408"));
  EXPECT_THAT(Answer(idle), StartsWith("HTTP/1.1 408"));
  waiting({200, "late"});
  EXPECT_THAT(Answer(patient), EndsWith("late"));
}

TEST_F(ServerTest, AFloodDisplacesOnlyItsOwnIdleConnections) {
  Listen({.client_time = 1h, .connections = 4});
  RawClient draining(port, kWaitingRequest);
  Await([&] { return waiting != nullptr; });
  RawClient bystander(port, "GET /now HTTP/1.1\r\n", "127.0.0.2");
  std::list<RawClient> flood;
  for (int i = 0; i < 20; ++i) flood.emplace_back(port, "");

  EXPECT_THAT(Exchange(kPlainRequest), StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(Answer(flood.front()), StartsWith("HTTP/1.1 503"));
  EXPECT_THAT(metrics.Text(), HasSubstr(R"(rejections_total{reason="displaced"} 18)"));
  bystander.Send("\r\n");
  EXPECT_THAT(Answer(bystander), StartsWith("HTTP/1.1 200"));
  waiting({200, "drained"});
  EXPECT_THAT(Answer(draining), EndsWith("drained"));
}

TEST_F(ServerTest, NoticesACallerThatHangsUp) {
  Listen();
  {
    const RawClient client(port, kWaitingRequest);
    Await([&] { return waiting != nullptr; });
    EXPECT_FALSE(caller.stop_requested());
  }
  Await([&] { return caller.stop_requested(); });
  waiting({200, "to nobody"});
  EXPECT_FALSE(server->HasConnections());
}

TEST_F(ServerTest, AHalfClosedCallerGetsItsWholeAnswer) {
  Listen();
  RawClient client(port, kWaitingRequest);
  client.StopSending();
  Await([&] { return client.Poll() || !client.received.empty(); });
  Exchange(kPlainRequest);  // Lets the server act on whatever its probe brought back.
  EXPECT_FALSE(caller.stop_requested());
  waiting({409, "busy"});
  EXPECT_THAT(Answer(client), StartsWith("HTTP/1.1 409 Conflict\r\n"));
  EXPECT_THAT(client.received, EndsWith("busy"));
}

TEST_F(ServerTest, ClosingTellsAWaitingCallerToTryElsewhere) {
  Listen();
  RawClient idle(port, "");
  RawClient draining(port, kWaitingRequest);
  Await([&] { return waiting != nullptr; });
  server->Close();
  EXPECT_EQ(Answer(idle), "");
  waiting({200, "too late"});
  EXPECT_THAT(Answer(draining), StartsWith("HTTP/1.1 503"));
  Await([&] { return !server->HasConnections(); });
}

TEST_F(ServerTest, ListensOnAKernelWithoutIpv6) {
  // A filter binds only the thread that installs it.
  std::thread([this] {
    std::array<sock_filter, 6> program{{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AF_INET6, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAFNOSUPPORT),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog filter{program.size(), program.data()};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    ASSERT_EQ(socket(AF_INET6, SOCK_STREAM, 0), -1);
    Listen();
  }).join();
  EXPECT_THAT(Exchange(kPlainRequest), EndsWith("|127.0.0.1"));
}

TEST_F(ServerTest, ATakenPortIsAnError) {
  Listen();
  EXPECT_THAT(Server(loop, metrics, {}).Listen({"", port}).error().message,
              HasSubstr("already in use"));
}

}  // namespace
}  // namespace swarmctl::api
