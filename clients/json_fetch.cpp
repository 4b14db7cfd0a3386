#include "clients/json_fetch.hpp"

#include <memory>

namespace swarmctl::clients {
namespace {

struct JsonFetch {
  static constexpr int kTries = 3;
  static constexpr Duration kTryTimeout = std::chrono::seconds(5);
  static constexpr Duration kFirstPause = std::chrono::milliseconds(500);

  void Try(int number, Duration pause) const {
    transport.Send(request, stop, [*this, number, pause](Result<HttpResponse> response) {
      const bool passing = !response || response->status == 429 || response->status >= 500;
      if (passing && number < kTries) {
        return loop.After(pause, stop, [*this, number, pause] { Try(number + 1, pause * 2); });
      }
      if (!response)
        return then(Error{name + ": " + response.error().message, response.error().kind});
      Parse(std::make_shared<JsonReply>(JsonReply{std::move(*response)}));
    });
  }

  void Parse(const std::shared_ptr<JsonReply>& reply) const {
    const auto parse = [reply] {
      if (auto body = ParseJson(reply->http.body)) reply->body = std::move(*body);
    };
    loop.Offload(parse, stop, [reply, then = then] { then(std::move(*reply)); });
  }

  Loop& loop;
  Transport& transport;
  std::string name;
  HttpRequest request;
  std::stop_token stop;
  Callback<JsonReply> then;
};

}  // namespace

void FetchJson(Loop& loop, Transport& transport, std::string name, std::string url, Pairs headers,
               std::stop_token stop, Callback<JsonReply> then) {
  HttpRequest request{
      .url = std::move(url), .headers = std::move(headers), .timeout = JsonFetch::kTryTimeout};
  JsonFetch{loop, transport, std::move(name), std::move(request), std::move(stop), std::move(then)}
      .Try(1, JsonFetch::kFirstPause);
}

}  // namespace swarmctl::clients
