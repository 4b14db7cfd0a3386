#pragma once

#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace swarmctl::clients {

using Pairs = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  Pairs headers;
  std::string body;
  Duration timeout = std::chrono::seconds(10);  // For the whole exchange.
  std::size_t most_bytes = 16UL << 20U;         // Of a body that is not streamed.
  // If set, takes a 2xx body piece by piece. It returns false to be offered the piece again later.
  std::function<bool(std::string_view)> stream;
};

struct HttpResponse {
  int status = 0;
  std::map<std::string, std::string> headers;  // Names in lower case.
  std::string body;

  bool Ok() const { return status >= 200 && status < 300; }
};

class Transport {
 public:
  virtual ~Transport() = default;

  // Any status is a response; an error means that none came. Errors never hold the URL's path.
  virtual void Send(HttpRequest request, std::stop_token stop, Callback<HttpResponse> then) = 0;
};

std::string PercentEncode(std::string_view text);

// "?a=1&b=2", encoded; empty when there are no parameters.
std::string QueryString(const Pairs& parameters);

}  // namespace swarmctl::clients
