#include "operations/leader/local_api.hpp"

#include <fmt/core.h>

namespace swarmctl::operations {
namespace {

std::string AuthorityToDial(const api::ListenAddress& listen) {
  if (listen.host.empty() || listen.host == "0.0.0.0") {
    return fmt::format("127.0.0.1:{}", listen.port);
  }
  if (listen.host.find(':') == std::string::npos) {
    return fmt::format("{}:{}", listen.host, listen.port);
  }
  return fmt::format("[{}]:{}", listen.host, listen.port);
}

Result<json::value> DecodeAnswer(const clients::HttpResponse& response) {
  auto body = ParseJson(response.body);
  if (!body || !body->is_object()) {
    return Error{fmt::format("the answer, with status {}, is not swarmctl's", response.status)};
  }
  if (response.Ok()) return body;
  return Error{fmt::format("{} (HTTP {})", JsonView(*body)["error"].Text(), response.status),
               response.status == 404 ? ErrorKind::kNotFound : ErrorKind::kOther};
}

}  // namespace

LocalApi::LocalApi(const api::ListenAddress& listen, std::string token)
    : authority_(AuthorityToDial(listen)), token_(std::move(token)) {}

Result<json::value> LocalApi::Call(std::string method, const std::string& path, Duration timeout) {
  return loop_.Await<json::value>(
      [&](auto stop, auto then) { Start(std::move(method), path, timeout, stop, then); });
}

void LocalApi::Start(std::string method, const std::string& path, Duration timeout,
                     std::stop_token stop, Callback<json::value> then) {
  clients::HttpRequest request{
      .method = std::move(method), .url = "http://" + authority_ + path, .timeout = timeout};
  if (!token_.empty()) request.headers.emplace_back("Authorization", "Bearer " + token_);
  transport_.Send(std::move(request), std::move(stop),
                  [this, then = std::move(then)](const Result<clients::HttpResponse>& response) {
                    if (response) return then(DecodeAnswer(*response));
                    then(Error{fmt::format("no answer from the controller at {}: {}", authority_,
                                           response.error().message),
                               response.error().kind});
                  });
}

}  // namespace swarmctl::operations
