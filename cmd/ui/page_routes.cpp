#include "cmd/ui/page_routes.hpp"

#include "api/token.hpp"
#include "base/text.hpp"
#include "cmd/ui/address.hpp"
#include "cmd/ui/page_files.hpp"

namespace swarmctl::cmd::ui {
namespace {

// Trusted types make the browser refuse to turn any string into markup.
constexpr std::string_view kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

api::Response TextResponse(int status, std::string_view text, clients::Pairs headers = {}) {
  return {status, std::string(text) + "\n", "text/plain; charset=utf-8", std::move(headers)};
}

api::Response ServeState(const Site& site, std::string_view query) {
  constexpr std::string_view kSince = "since=";
  if (query.empty()) return api::JsonResponse(200, site.state(0));
  const auto since =
      query.starts_with(kSince) ? ParseInteger(query.substr(kSince.size())) : std::nullopt;
  if (!since) return TextResponse(400, "The only parameter is since=REVISION.");
  return api::JsonResponse(200, site.state(*since));
}

api::Response RoutePage(const Site& site, const api::Request& request) {
  if (!IsOwnHost(site.address, request.host)) {
    return TextResponse(403, "This server answers only to the address that swarmctl ui printed.");
  }
  const auto target = Split(request.target, '?');
  const auto path = Split(target[0], '/');
  if (path.size() < 2 || !path[0].empty() || !api::SameToken(path[1], site.token)) {
    return TextResponse(403, "Open the whole URL that swarmctl ui printed. Each run has its own.");
  }
  if (request.method != "GET") {
    return TextResponse(405, "The page is read-only.", {{"Allow", "GET, HEAD"}});
  }
  // The page names its files relative to itself, so it needs the final slash.
  if (path.size() == 2) return TextResponse(307, "", {{"Location", "/" + site.token + "/"}});
  if (path.size() == 3) {
    if (path[2] == "state") return ServeState(site, target.size() > 1 ? target[1] : "");
    if (const auto file = FindPageFile(path[2].empty() ? "index.html" : path[2])) {
      return {200, std::string(file->text), std::string(file->content_type)};
    }
  }
  return TextResponse(404, "There is no such file.");
}

}  // namespace

api::Response ServePage(const Site& site, const api::Request& request) {
  auto response = RoutePage(site, request);
  response.headers.insert(response.headers.end(),
                          {{"Content-Security-Policy", std::string(kContentPolicy)},
                           {"Referrer-Policy", "no-referrer"},
                           {"X-Content-Type-Options", "nosniff"},
                           {"Cross-Origin-Resource-Policy", "same-origin"},
                           {"Cache-Control", "no-store"}});
  return response;
}

}  // namespace swarmctl::cmd::ui
