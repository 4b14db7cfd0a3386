#pragma once

#include "base/json.hpp"
#include "base/loop.hpp"
#include "clients/http.hpp"

namespace swarmctl::clients {

struct JsonReply {
  HttpResponse http;
  json::value body;  // Null unless the response holds JSON.
};

// A GET that is tried again, with backoff, after no answer, a 429 or a 5xx: three tries of five
// seconds each, 16.5 seconds at most. The last answer is given whatever its status, and is parsed
// on the pool. `name` is the server's, for errors.
void FetchJson(Loop& loop, Transport& transport, std::string name, std::string url, Pairs headers,
               std::stop_token stop, Callback<JsonReply> then);

}  // namespace swarmctl::clients
