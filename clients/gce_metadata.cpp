#include "clients/gce_metadata.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::clients {

GceMetadata::GceMetadata(Loop& loop, Transport& transport, const std::string& host)
    : loop_(loop), transport_(transport), base_url_("http://" + host + "/computeMetadata/v1/") {}

void GceMetadata::Project(std::stop_token stop, Callback<std::string> then) {
  if (!project_.empty()) return loop_.After({}, stop, [this, then] { then(project_); });
  Get("project/project-id", stop, [this, then](const Result<JsonReply>& reply) {
    if (!reply) return then(reply.error());
    project_ = Trim(reply->http.body);
    if (project_.empty()) return then(Error{"the metadata server named no project"});
    then(project_);
  });
}

void GceMetadata::Token(std::stop_token stop, Callback<std::string> then) {
  const auto asked = loop_.Now();
  if (asked < token_good_until_) return loop_.After({}, stop, [this, then] { then(token_); });
  Get("instance/service-accounts/default/token", stop,
      [this, asked, then](const Result<JsonReply>& reply) {
        if (!reply) return then(reply.error());
        const JsonView body(reply->body);
        token_ = body["access_token"].String();
        if (token_.empty()) return then(Error{"the metadata server gave no access token"});
        const std::chrono::seconds life(
            std::clamp<std::int64_t>(body["expires_in"].Integer(), 0, 3600));
        token_good_until_ = asked + life - std::chrono::minutes(1);
        then(token_);
      });
}

void GceMetadata::Get(const std::string& path, std::stop_token stop, Callback<JsonReply> then) {
  FetchJson(
      loop_, transport_, "the metadata server", base_url_ + path, {{"Metadata-Flavor", "Google"}},
      std::move(stop), [path, then = std::move(then)](Result<JsonReply> reply) {
        if (!reply) return then(reply.error());
        if (reply->http.Ok()) return then(std::move(reply));
        then(
            Error{fmt::format("the metadata server answered {} for {}", reply->http.status, path)});
      });
}

}  // namespace swarmctl::clients
