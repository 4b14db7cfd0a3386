#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "base/json.hpp"
#include "clients/http.hpp"

namespace swarmctl::api {

// All that a route may know. No other header reaches it, so none can stand in for `peer`.
struct Request {
  std::string method;
  std::string target;
  std::string authorization;
  std::string peer;  // The TCP source address, in its canonical spelling.
  std::string host;  // The Host header, which the client may set to anything.
  std::string body;
};

struct Response {
  int status = 200;
  std::string body;
  std::string content_type = "application/json";
  clients::Pairs headers;
};

inline Response JsonResponse(int status, const json::value& body) {
  return {status, ToJsonText(body) + "\n"};
}

inline Response ErrorResponse(int status, std::string_view message) {
  return JsonResponse(status, json::object{{"error", message}});
}

// Calls `respond` once, at once or later. `caller` is stopped if the client hangs up first.
using Respond = std::function<void(Response)>;
using Handler = std::function<void(const Request&, std::stop_token caller, Respond respond)>;

}  // namespace swarmctl::api
