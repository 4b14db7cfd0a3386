#include "clients/curl_transport.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <map>

#include "clients/curl_transfer.hpp"

namespace swarmctl::clients {

// libcurl must not be re-entered from its own callbacks, so those only arm timers and watches.
class CurlTransport::Multi {
 public:
  Multi(AsioLoop& loop, ConnectionOptions options) : loop_(loop), options_(std::move(options)) {
    if (handle_ == nullptr) throw std::bad_alloc();
    curl_multi_setopt(handle_, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(
        handle_, CURLMOPT_SOCKETFUNCTION, +[](CURL*, int socket, int what, void* self, void*) {
          static_cast<Multi*>(self)->Watch(socket, what);
          return 0;
        });
    curl_multi_setopt(handle_, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(
        handle_, CURLMOPT_TIMERFUNCTION, +[](CURLM*, long milliseconds, void* self) {
          static_cast<Multi*>(self)->SetTimer(milliseconds);
          return 0;
        });
  }

  ~Multi() {
    while (!calls_.empty()) Take(calls_.begin()->first);
    curl_multi_cleanup(handle_);
  }

  void Send(HttpRequest request, std::stop_token stop, Callback<HttpResponse> then) {
    const auto id = ++last_id_;
    auto call = std::make_unique<Call>(
        std::move(request), options_, stop, [this, id] { ResumeSoon(id); }, std::move(then));
    if (const auto& refusal = call->transfer.Refusal()) {
      loop_.After({}, stop, [then = call->then, error = *refusal] { then(error); });
      return;
    }
    call->on_stop.emplace(
        stop, [this, id] { loop_.After({}, scope_.Token(), [this, id] { Take(id); }); });
    ids_[call->transfer.Handle()] = id;
    curl_multi_add_handle(handle_, call->transfer.Handle());
    calls_[id] = std::move(call);
  }

 private:
  using Descriptor = boost::asio::posix::stream_descriptor;

  struct Call {
    Call(HttpRequest request, const ConnectionOptions& options, const std::stop_token& token,
         std::function<void()> on_pause, Callback<HttpResponse> callback)
        : transfer(std::move(request), options, token, std::move(on_pause)),
          stop(token),
          then(std::move(callback)) {}

    CurlTransfer transfer;
    std::stop_token stop;
    Callback<HttpResponse> then;
    std::optional<std::stop_callback<std::function<void()>>> on_stop;
  };

  // Borrows a socket that libcurl owns.
  struct Watched {
    Watched(boost::asio::io_context& context, int socket) : descriptor(context, socket) {}
    ~Watched() { descriptor.release(); }

    Descriptor descriptor;
  };

  void Watch(int socket, int what) {
    watched_.erase(socket);
    if (what == CURL_POLL_REMOVE || what == CURL_POLL_NONE) return;
    const auto watched = watched_[socket] = std::make_shared<Watched>(loop_.Context(), socket);
    if ((what & CURL_POLL_IN) != 0) Await(watched, CURL_CSELECT_IN);
    if ((what & CURL_POLL_OUT) != 0) Await(watched, CURL_CSELECT_OUT);
  }

  void Await(const std::shared_ptr<Watched>& watched, int event) {
    const auto type = event == CURL_CSELECT_IN ? Descriptor::wait_read : Descriptor::wait_write;
    watched->descriptor.async_wait(type, [this, weak = std::weak_ptr(watched), event](auto error) {
      if (weak.expired()) return;
      const int socket = weak.lock()->descriptor.native_handle();
      Act(socket, error ? CURL_CSELECT_ERR : event);
      if (const auto still = weak.lock()) Await(still, event);
    });
  }

  void SetTimer(long milliseconds) {
    const auto token = timer_.Reset();
    if (milliseconds < 0) return;
    loop_.After(std::chrono::milliseconds(milliseconds), token,
                [this] { Act(CURL_SOCKET_TIMEOUT, 0); });
  }

  void ResumeSoon(std::uint64_t id) {
    loop_.After(std::chrono::milliseconds(1), scope_.Token(), [this, id] {
      const auto found = calls_.find(id);
      if (found != calls_.end()) curl_easy_pause(found->second->transfer.Handle(), CURLPAUSE_CONT);
    });
  }

  void Act(int socket, int event) {
    int count = 0;
    curl_multi_socket_action(handle_, socket, event, &count);
    while (const auto* message = curl_multi_info_read(handle_, &count)) {
      const auto code = message->data.result;
      const std::shared_ptr<Call> call = Take(ids_.at(message->easy_handle));
      auto result = std::make_shared<Result<HttpResponse>>(call->transfer.Finish(code));
      // Posted, because the callback may destroy this transport.
      loop_.After({}, call->stop,
                  [then = std::move(call->then), result] { then(std::move(*result)); });
    }
  }

  std::unique_ptr<Call> Take(std::uint64_t id) {
    auto entry = calls_.extract(id);
    if (entry.empty()) return nullptr;
    ids_.erase(entry.mapped()->transfer.Handle());
    curl_multi_remove_handle(handle_, entry.mapped()->transfer.Handle());
    return std::move(entry.mapped());
  }

  static CURLM* NewHandle() {
    static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
    return started == CURLE_OK ? curl_multi_init() : nullptr;
  }

  AsioLoop& loop_;
  ConnectionOptions options_;
  CURLM* handle_ = NewHandle();
  std::uint64_t last_id_ = 0;  // Handles are reused, so late timers name calls by number.
  std::map<std::uint64_t, std::unique_ptr<Call>> calls_;
  std::map<CURL*, std::uint64_t> ids_;
  std::map<int, std::shared_ptr<Watched>> watched_;
  Scope timer_;
  Scope scope_;
};

CurlTransport::CurlTransport(AsioLoop& loop, ConnectionOptions options)
    : multi_(std::make_unique<Multi>(loop, std::move(options))) {}

CurlTransport::~CurlTransport() = default;

void CurlTransport::Send(HttpRequest request, std::stop_token stop, Callback<HttpResponse> then) {
  multi_->Send(std::move(request), std::move(stop), std::move(then));
}

}  // namespace swarmctl::clients
