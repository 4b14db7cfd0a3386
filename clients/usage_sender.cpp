#include "clients/usage_sender.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "state/address.hpp"

namespace swarmctl::clients {

void UsageSender::Send(const json::object& report, const std::string& token, std::stop_token stop,
                       Callback<void> then) {
  Try({.method = "POST",
       .headers = {{"Authorization", "Bearer " + token}, {"Content-Type", "application/json"}},
       .body = ToJsonText(report),
       .timeout = std::chrono::seconds(2),
       .most_bytes = 64UL << 10U},
      managers_.size(), "", std::move(stop), std::move(then));
}

void UsageSender::Try(HttpRequest request, std::size_t left, std::string errors,
                      std::stop_token stop, Callback<void> then) {
  if (left == 0) return then(Error{std::move(errors)});
  const auto host = managers_.front();
  request.url = fmt::format("http://{}:{}/usage",
                            host.find(':') == std::string::npos ? host : "[" + host + "]", port_);
  transport_.Send(request, stop, [=, this](const Result<HttpResponse>& response) {
    if (response && response->Ok()) {
      Learn(response->body);
      return then({});
    }
    const auto body = response ? ParseJson(response->body) : response.error();
    const auto why = !response ? response.error().message
                               : fmt::format("{} {}", response->status,
                                             body ? JsonView(*body)["error"].Text() : "");
    std::rotate(managers_.begin(), managers_.begin() + 1, managers_.end());
    Try(request, left - 1, fmt::format("{}{}{}: {}", errors, errors.empty() ? "" : "; ", host, why),
        stop, then);
  });
}

void UsageSender::Learn(std::string_view answer) {
  const auto body = ParseJson(answer);
  if (!body) return;
  managers_.resize(1);
  const auto add = [&](const std::string& host) {
    if (!host.empty() && std::ranges::count(managers_, host) == 0) managers_.push_back(host);
  };
  for (const auto& address : JsonView(*body)["managers"].Strings())
    add(state::CanonicalAddress(address));
  std::ranges::for_each(given_, add);
}

}  // namespace swarmctl::clients
