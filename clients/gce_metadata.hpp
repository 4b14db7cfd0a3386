#pragma once

#include <string>

#include "base/loop.hpp"
#include "clients/http.hpp"
#include "clients/json_fetch.hpp"

namespace swarmctl::clients {

// Compute Engine's metadata server. Answers are cached.
class GceMetadata {
 public:
  // `transport` must not use a proxy: the server is on the local link.
  GceMetadata(Loop& loop, Transport& transport, const std::string& host);

  void Project(std::stop_token stop, Callback<std::string> then);

  // An access token for the instance's service account, renewed a minute before it expires.
  void Token(std::stop_token stop, Callback<std::string> then);
  void ForgetToken() { token_good_until_ = Time::min(); }

 private:
  void Get(const std::string& path, std::stop_token stop, Callback<JsonReply> then);

  Loop& loop_;
  Transport& transport_;
  std::string base_url_;
  std::string project_;
  std::string token_;
  Time token_good_until_ = Time::min();
};

}  // namespace swarmctl::clients
