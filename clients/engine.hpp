#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/loop.hpp"
#include "clients/array_parser.hpp"
#include "clients/http.hpp"
#include "state/ids.hpp"

namespace swarmctl::clients {

struct ApiVersion {
  int major = 0;
  int minor = 0;

  auto operator<=>(const ApiVersion&) const = default;
};

struct EngineCall {
  std::string method = "GET";
  std::string path;  // Without the version. Encode any name in it with PercentEncode.
  Pairs query;
  Pairs headers;
  std::optional<json::value> body;
  Duration timeout = std::chrono::seconds(10);
  std::string upload;  // A body that is not JSON. `headers` give its Content-Type.
};

// The "filters" query parameter, for objects whose `key` is any of `values`.
Pairs::value_type Filter(std::string_view key, const std::vector<std::string>& values);

// The Docker Engine API, at the daemon's own highest version: a lower one would silently strip
// newer fields from the specs that we write back.
class Engine {
 public:
  // Told the method and the HTTP status of each request; the status is 0 if there was none.
  using Observer = std::function<void(const std::string& method, int status)>;

  Engine(Loop& loop, Transport& transport, std::string base_url, Observer observe = {});

  // Asks the daemon, unless it has answered since it was last unreachable.
  void Negotiate(std::stop_token stop, Callback<ApiVersion> then);

  // An empty body gives null. A status other than 2xx gives an error with the Engine's message.
  void Call(EngineCall call, std::stop_token stop, Callback<json::value> then);

  // The same, for a reply that is not one JSON value.
  void CallRaw(EngineCall call, std::stop_token stop, Callback<HttpResponse> then) {
    Exchange(std::move(call), {}, std::move(stop), std::move(then));
  }

  // Streams a list. `visit` runs on the pool, for one element at a time.
  void Each(EngineCall call, ArrayParser::Visitor visit, std::stop_token stop, Callback<void> then);

  // Streams a list, and decodes it on the pool.
  template <class T>
  void List(EngineCall call, Result<T> (*decode)(JsonView), std::stop_token stop,
            Callback<std::vector<T>> then) {
    auto items = std::make_shared<std::vector<T>>();
    const auto visit = [items, decode](JsonView element) -> Result<void> {
      auto item = decode(element);
      if (!item) return item.error();
      items->push_back(std::move(*item));
      return {};
    };
    Each(std::move(call), visit, std::move(stop), [items, then = std::move(then)](auto listed) {
      if (!listed) return then(listed.error());
      then(std::move(*items));
    });
  }

  // Follows /events until the stream ends or the call's timeout passes.
  void Watch(EngineCall call, std::function<void(JsonView)> on_event, std::stop_token stop,
             Callback<void> then);

  // Fails with kConflict if `version` is stale. `extras` adds a query and headers to the request.
  // The only way that we write a service, since it makes sure that Placement is present.
  void UpdateService(const state::ServiceId& id, state::Version version, json::object spec,
                     std::stop_token stop, Callback<json::value> then, EngineCall extras = {});

  // Is given the reply to a read, and gives the write that should follow, if any.
  using Edit = std::function<Result<std::optional<EngineCall>>(const Result<json::value>& read)>;
  // Reads, edits and writes. If the write meets a newer version, it begins again.
  void Update(const EngineCall& read, const Edit& edit, const std::stop_token& stop,
              const Callback<void>& then, int tries = 5);

 private:
  void Ping(Duration timeout, std::stop_token stop, Callback<ApiVersion> then);
  void Exchange(EngineCall call, std::function<bool(std::string_view)> stream, std::stop_token stop,
                Callback<HttpResponse> then);
  void Send(HttpRequest request, std::stop_token stop, Callback<HttpResponse> then);

  Loop& loop_;
  Transport& transport_;
  std::string base_url_;
  Observer observe_;
  std::optional<ApiVersion> version_;
};

// Someone else wrote or created the object after we had read it, so nothing was written.
inline bool LostRace(const Error& error) {
  return error.kind == ErrorKind::kConflict || error.kind == ErrorKind::kExists;
}

// For the node or the config at `path`. `edit` is given the whole object, and gives its new spec.
Engine::Edit EditOfSpec(std::string path,
                        std::function<Result<std::optional<json::object>>(JsonView)> edit);

}  // namespace swarmctl::clients
