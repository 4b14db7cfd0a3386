#include "clients/curl_transfer.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <system_error>

#include "base/text.hpp"

namespace swarmctl::clients {
namespace {

constexpr long kReceiveBuffer = 256L << 10U;
constexpr std::size_t kMostResponseHeaders = 100;

}  // namespace

CurlTransfer::CurlTransfer(HttpRequest request, const ConnectionOptions& options,
                           std::stop_token stop, std::function<void()> on_pause)
    : request_(std::move(request)),
      options_(options),
      stop_(std::move(stop)),
      on_pause_(std::move(on_pause)) {
  if (!easy_) throw std::bad_alloc();
  SetRequest();
  SetConnection();
}

void CurlTransfer::SetRequest() {
  auto* easy = Handle();
  const auto add_header = [&](const std::string& line) {
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  };
  add_header("Expect:");
  for (const auto& [name, value] : request_.headers) {
    const auto line = fmt::format("{}: {}", name, value);
    if (line.find_first_of(std::string_view("\r\n\0", 3)) != std::string::npos) {
      failure_ = Error{fmt::format("header {} holds a line break", Quote(name))};
    }
    add_header(line);
  }
  curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers_.get());
  curl_easy_setopt(easy, CURLOPT_URL, request_.url.c_str());
  curl_easy_setopt(easy, CURLOPT_USERAGENT, "swarmctl");
  if (request_.method == "POST" || !request_.body.empty()) {
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t(request_.body.size()));
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, request_.body.c_str());
  }
  curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  // To libcurl, 0 means no limit.
  const long timeout = std::max<long>(request_.timeout / std::chrono::milliseconds(1), 1);
  curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, timeout);
  if (request_.stream) curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, kReceiveBuffer);

  curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, detail_.data());
  curl_easy_setopt(easy, CURLOPT_HEADERDATA, this);
  curl_easy_setopt(
      easy, CURLOPT_HEADERFUNCTION, +[](char* data, std::size_t, std::size_t size, void* self) {
        return static_cast<CurlTransfer*>(self)->TakeHeader({data, size});
      });
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, this);
  curl_easy_setopt(
      easy, CURLOPT_WRITEFUNCTION, +[](char* data, std::size_t, std::size_t size, void* self) {
        return static_cast<CurlTransfer*>(self)->TakeBody({data, size});
      });
}

void CurlTransfer::SetConnection() {
  auto* easy = Handle();
  const auto set_path = [&](CURLoption option, const std::string& path) {
    if (!path.empty()) curl_easy_setopt(easy, option, path.c_str());
  };
  set_path(CURLOPT_UNIX_SOCKET_PATH, options_.unix_socket);
  set_path(CURLOPT_CAINFO, options_.ca_file);
  set_path(CURLOPT_SSLCERT, options_.certificate_file);
  set_path(CURLOPT_SSLKEY, options_.key_file);
  if (!options_.ca_file.empty()) curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  if (!options_.use_proxy) curl_easy_setopt(easy, CURLOPT_PROXY, "");
  // Ubuntu 22.04's libcurl does not know the option that replaced this one.
  CURL_IGNORE_DEPRECATION(
      curl_easy_setopt(easy, CURLOPT_PROTOCOLS, long{CURLPROTO_HTTP | CURLPROTO_HTTPS});)
  curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
  // Otherwise giving up on a hung name look-up blocks the loop until the look-up ends.
  curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
}

std::size_t CurlTransfer::TakeHeader(std::string_view line) {
  long status = 0;
  curl_easy_getinfo(Handle(), CURLINFO_RESPONSE_CODE, &status);
  response_.status = static_cast<int>(status);
  const auto colon = line.find(':');
  if (colon != std::string_view::npos && response_.headers.size() < kMostResponseHeaders) {
    response_.headers[ToLower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
  }
  return line.size();
}

std::size_t CurlTransfer::TakeBody(std::string_view piece) {
  if (stop_.stop_requested()) return CURL_WRITEFUNC_ERROR;
  if (request_.stream && response_.Ok()) {
    if (request_.stream(piece)) return piece.size();
    on_pause_();
    return CURL_WRITEFUNC_PAUSE;
  }
  if (response_.body.size() + piece.size() > request_.most_bytes) {
    failure_ = Error{fmt::format("the reply is larger than {} bytes", request_.most_bytes)};
    return CURL_WRITEFUNC_ERROR;
  }
  response_.body += piece;
  return piece.size();
}

Result<HttpResponse> CurlTransfer::Finish(CURLcode code) {
  if (failure_) return *failure_;
  if (code == CURLE_OK) return std::move(response_);
  if (code == CURLE_OPERATION_TIMEDOUT) {
    return Error{"no answer within " + FormatDuration(request_.timeout), ErrorKind::kTimeout};
  }
  long cause = 0;
  curl_easy_getinfo(Handle(), CURLINFO_OS_ERRNO, &cause);
  if (code == CURLE_COULDNT_CONNECT && cause != 0) {
    return Error{"cannot connect: " + std::generic_category().message(static_cast<int>(cause)),
                 ErrorKind::kUnreachable};
  }
  const bool detailed = detail_[0] != '\0' && code != CURLE_URL_MALFORMAT;
  return Error{detailed ? detail_.data() : curl_easy_strerror(code), ErrorKind::kUnreachable};
}

}  // namespace swarmctl::clients
