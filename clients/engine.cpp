#include "clients/engine.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "state/spec_edits.hpp"

namespace swarmctl::clients {
namespace {

// Over ssh the first call includes logging in, perhaps at a prompt.
constexpr Duration kLoginTimeout = std::chrono::seconds(60);
constexpr std::size_t kLongestEngineMessage = 1000;
constexpr std::size_t kLongestEvent = 1UL << 20U;
// Bytes of a list that may wait for the parser before the socket is left unread. They last it
// longer than the millisecond for which the transfer then pauses.
constexpr std::size_t kMostBacklog = 512UL << 10U;

Result<ApiVersion> ReadApiVersion(HttpResponse& ping) {
  const auto parts = Split(ping.headers["api-version"], '.');
  const auto major = ParseInteger(parts.front()).value_or(0);
  const auto minor = ParseInteger(parts.back()).value_or(-1);
  if (parts.size() != 2 || major < 1 || major > 999 || minor < 0 || minor > 999) {
    return Error{"/_ping gave no Api-Version, so this is not a Docker Engine"};
  }
  return ApiVersion{static_cast<int>(major), static_cast<int>(minor)};
}

Error EngineError(const HttpResponse& response) {
  const auto body = ParseJson(response.body);
  const auto text = body ? JsonView(*body)["message"].Text() : Trim(response.body);
  Error error{fmt::format("{} (HTTP {})", Printable(text.substr(0, kLongestEngineMessage)),
                          response.status)};
  // Engines differ in the status that they give a stale version.
  if (text.find("update out of sequence") != std::string_view::npos) {
    error.kind = ErrorKind::kConflict;
  } else if (response.status == 404) {
    error.kind = ErrorKind::kNotFound;
  } else if (response.status == 409) {
    error.kind = ErrorKind::kExists;
  } else if (response.status == 400 && text.find("client version") == std::string_view::npos) {
    error.kind = ErrorKind::kInvalid;
  }
  return error;
}

// Hands a reply's bytes to a parser on the pool, one batch at a time and in order.
class PooledParse : public std::enable_shared_from_this<PooledParse> {
 public:
  PooledParse(Loop& loop, ArrayParser::Visitor visit, std::stop_token stop, Callback<void> then)
      : loop_(loop),
        parser_(std::make_shared<ArrayParser>(std::move(visit))),
        stop_(std::move(stop)),
        then_(std::move(then)) {}

  bool Offer(std::string_view piece) {
    if (backlog_.size() >= kMostBacklog) return false;
    backlog_ += piece;
    Advance();
    return true;
  }

  void End(Result<void> transfer) {
    transfer_ = std::move(transfer);
    Advance();
  }

 private:
  void Advance() {
    if (parsing_) return;
    if (transfer_ && (!*transfer_ || backlog_.empty())) {
      return then_(*transfer_ ? parser_->Finish() : *transfer_);
    }
    if (backlog_.empty()) return;
    parsing_ = true;
    // The two buffers take turns, so that neither has to grow again for each batch.
    batch_->swap(backlog_);
    backlog_.clear();
    loop_.Offload([parser = parser_, batch = batch_] { parser->Write(*batch); }, stop_,
                  [self = shared_from_this()] {
                    self->parsing_ = false;
                    self->Advance();
                  });
  }

  Loop& loop_;
  std::shared_ptr<ArrayParser> parser_;  // The pool's while parsing_ is set.
  std::shared_ptr<std::string> batch_ = std::make_shared<std::string>();  // Likewise.
  std::stop_token stop_;
  Callback<void> then_;
  std::string backlog_;
  bool parsing_ = false;
  std::optional<Result<void>> transfer_;
};

}  // namespace

Pairs::value_type Filter(std::string_view key, const std::vector<std::string>& values) {
  json::object any_of;
  for (const auto& value : values) any_of[value] = true;
  json::object filters;
  filters[key] = std::move(any_of);
  return {"filters", ToJsonText(filters)};
}

Engine::Engine(Loop& loop, Transport& transport, std::string base_url, Observer observe)
    : loop_(loop),
      transport_(transport),
      base_url_(std::move(base_url)),
      observe_(std::move(observe)) {}

void Engine::Send(HttpRequest request, std::stop_token stop, Callback<HttpResponse> then) {
  auto method = request.method;
  transport_.Send(
      std::move(request), std::move(stop),
      [this, method = std::move(method), then = std::move(then)](auto response) {
        if (observe_) observe_(method, response ? response->status : 0);
        // The daemon may come back at another version.
        if (response ? response->status == 400 : response.error().kind == ErrorKind::kUnreachable) {
          version_.reset();
        }
        if (response && !response->Ok()) return then(EngineError(*response));
        then(std::move(response));
      });
}

void Engine::Negotiate(std::stop_token stop, Callback<ApiVersion> then) {
  if (version_) {
    return loop_.After({}, stop, [version = *version_, then = std::move(then)] { then(version); });
  }
  Ping(kLoginTimeout, std::move(stop), std::move(then));
}

void Engine::Ping(Duration timeout, std::stop_token stop, Callback<ApiVersion> then) {
  Send({.url = base_url_ + "/_ping", .timeout = timeout}, std::move(stop),
       [this, then = std::move(then)](Result<HttpResponse> ping) {
         if (!ping) return then(ping.error());
         const auto version = ReadApiVersion(*ping);
         if (version) version_ = *version;
         then(version);
       });
}

void Engine::Exchange(EngineCall call, std::function<bool(std::string_view)> stream,
                      std::stop_token stop, Callback<HttpResponse> then) {
  if (!version_) {
    return Ping(call.timeout, stop, [=, this](const Result<ApiVersion>& version) {
      if (!version) return then(version.error());
      Exchange(call, stream, stop, then);
    });
  }
  HttpRequest request{.method = std::move(call.method),
                      .url = fmt::format("{}/v{}.{}{}{}", base_url_, version_->major,
                                         version_->minor, call.path, QueryString(call.query)),
                      .headers = std::move(call.headers),
                      .body = std::move(call.upload),
                      .timeout = call.timeout,
                      .stream = std::move(stream)};
  if (call.body) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = ToJsonText(*call.body);
  }
  Send(std::move(request), std::move(stop), std::move(then));
}

void Engine::Call(EngineCall call, std::stop_token stop, Callback<json::value> then) {
  Exchange(std::move(call), {}, std::move(stop), [then = std::move(then)](auto response) {
    if (!response) return then(response.error());
    then(ParseJson(Trim(response->body).empty() ? "null" : response->body));
  });
}

void Engine::Each(EngineCall call, ArrayParser::Visitor visit, std::stop_token stop,
                  Callback<void> then) {
  const auto parse = std::make_shared<PooledParse>(loop_, std::move(visit), stop, std::move(then));
  Exchange(
      std::move(call), [parse](std::string_view piece) { return parse->Offer(piece); }, stop,
      [parse](const auto& response) { parse->End(WithoutValue(response)); });
}

void Engine::Watch(EngineCall call, std::function<void(JsonView)> on_event, std::stop_token stop,
                   Callback<void> then) {
  // Events are only hints, so one that is oversized or malformed is dropped.
  auto split = [this, stop, on_event = std::move(on_event),
                line = std::string()](std::string_view piece) mutable {
    for (const char next : piece) {
      if (next != '\n') {
        if (line.size() < kLongestEvent) line += next;
      } else if (auto event = ParseJson(std::exchange(line, {}))) {
        loop_.After({}, stop, [on_event, value = std::move(*event)] { on_event(JsonView(value)); });
      }
    }
    return true;
  };
  Exchange(std::move(call), std::move(split), stop,
           [then = std::move(then)](const auto& response) { then(WithoutValue(response)); });
}

void Engine::UpdateService(const state::ServiceId& id, state::Version version, json::object spec,
                           std::stop_token stop, Callback<json::value> then, EngineCall extras) {
  state::EnsurePlacement(spec);
  extras.method = "POST";
  extras.path = fmt::format("/services/{}/update", PercentEncode(id.text));
  extras.query.emplace_back("version", std::to_string(version));
  extras.body = std::move(spec);
  Call(std::move(extras), std::move(stop), std::move(then));
}

void Engine::Update(const EngineCall& read, const Edit& edit, const std::stop_token& stop,
                    const Callback<void>& then, int tries) {
  Call(read, stop, [=, this](const Result<json::value>& reply) {
    auto write = edit(reply);
    if (!write || !*write) return then(WithoutValue(write));
    Call(std::move(**write), stop, [=, this](const Result<json::value>& written) {
      if (written || !LostRace(written.error()) || tries <= 1) return then(WithoutValue(written));
      Update(read, edit, stop, then, tries - 1);
    });
  });
}

Engine::Edit EditOfSpec(std::string path,
                        std::function<Result<std::optional<json::object>>(JsonView)> edit) {
  return [path = std::move(path), edit = std::move(edit)](
             const Result<json::value>& read) -> Result<std::optional<EngineCall>> {
    auto spec = read ? edit(JsonView(*read)) : read.error();
    if (!spec) return spec.error();
    if (!*spec) return std::optional<EngineCall>();
    const auto version = JsonView(*read)["Version"]["Index"].Integer();
    return std::optional(EngineCall{.method = "POST",
                                    .path = path + "/update",
                                    .query = {{"version", std::to_string(version)}},
                                    .body = std::move(**spec)});
  };
}

}  // namespace swarmctl::clients
