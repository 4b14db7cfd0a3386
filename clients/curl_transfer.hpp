#pragma once

#include <curl/curl.h>
#include <array>
#include <memory>
#include <optional>

#include "clients/curl_transport.hpp"

namespace swarmctl::clients {

// One request's easy handle, and the response that it gathers.
class CurlTransfer {
 public:
  // `on_pause` runs, inside libcurl, when the request's stream refuses a piece.
  CurlTransfer(HttpRequest request, const ConnectionOptions& options, std::stop_token stop,
               std::function<void()> on_pause);
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;

  CURL* Handle() const { return easy_.get(); }
  // Set when the request must not be sent.
  const std::optional<Error>& Refusal() const { return failure_; }
  Result<HttpResponse> Finish(CURLcode code);

 private:
  void SetRequest();
  void SetConnection();
  std::size_t TakeHeader(std::string_view line);
  std::size_t TakeBody(std::string_view piece);

  HttpRequest request_;
  const ConnectionOptions& options_;
  std::stop_token stop_;
  std::function<void()> on_pause_;
  HttpResponse response_;
  std::optional<Error> failure_;  // A cause that we know better than libcurl does.
  std::array<char, CURL_ERROR_SIZE> detail_{};
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace swarmctl::clients
