#include "clients/prometheus_source.hpp"

#include <fmt/core.h>
#include <limits>

#include "base/text.hpp"
#include "clients/base64.hpp"
#include "clients/json_fetch.hpp"
#include "clients/secret_file.hpp"

namespace swarmctl::clients {
namespace {

Result<Pairs> PrometheusCredentials(const PrometheusOptions& options) {
  const bool bearer = !options.token_file.empty();
  if (!bearer && options.basic_auth_file.empty()) return Pairs{};
  const auto secret = ReadSecretFile(bearer ? options.token_file : options.basic_auth_file);
  if (!secret) return secret.error();
  if (!bearer && secret->find(':') == std::string::npos) {
    return Error{Quote(options.basic_auth_file) + " must hold USER:PASSWORD"};
  }
  return Pairs{{"Authorization", bearer ? "Bearer " + *secret : "Basic " + EncodeBase64(*secret)}};
}

// A time that WallTime cannot hold becomes the epoch, and so is stale.
WallTime FromUnixSeconds(double seconds) {
  if (!(seconds > 0 && seconds < Seconds(Duration::max()) - 1)) return {};
  return WallTime(std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds)));
}

// "NaN", "+Inf" and "-Inf" are not JSON numbers, and all become NaN.
double SampleValue(std::string_view text) {
  const auto value = ParseJson(text);
  if (!value || !value->is_number()) return std::numeric_limits<double>::quiet_NaN();
  return value->to_number<double>();
}

Result<std::vector<MemorySample>> DecodeVector(const JsonReply& reply, std::string_view label) {
  const JsonView body(reply.body);
  if (!reply.http.Ok() || body["status"].Text() != "success") {
    const auto cause = body["error"] ? Quote(body["error"].Text()) : "no query result";
    return Error{fmt::format("Prometheus answered {}: {}", reply.http.status, cause)};
  }
  if (const auto type = body["data"]["resultType"].Text(); type != "vector") {
    return Error{
        fmt::format("the Prometheus query gives a {}, not an instant vector", Quote(type))};
  }
  std::vector<MemorySample> samples;
  const auto all_series = body["data"]["result"].Items();
  for (const auto series : all_series) {
    auto node = series["metric"][label].String();
    if (node.empty()) continue;
    auto pair = series["value"].Items();  // The time, and the value as text.
    pair.resize(2);
    samples.push_back(
        {std::move(node), SampleValue(pair[1].Text()), FromUnixSeconds(pair[0].Number())});
  }
  if (samples.empty() && !all_series.empty()) {
    return Error{fmt::format("no series of the Prometheus query has the label {}", Quote(label))};
  }
  return samples;
}

}  // namespace

PrometheusSource::PrometheusSource(Loop& loop, Transport& transport, PrometheusOptions options)
    : loop_(loop), transport_(transport), options_(std::move(options)) {}

void PrometheusSource::Fetch(std::stop_token stop, Callback<std::vector<MemorySample>> then) {
  auto credentials = PrometheusCredentials(options_);
  if (!credentials) {
    return loop_.After({}, stop, [then, error = credentials.error()] { then(error); });
  }
  FetchJson(loop_, transport_, "Prometheus",
            options_.url + "/api/v1/query" + QueryString({{"query", options_.query}}),
            std::move(*credentials), std::move(stop),
            [label = options_.node_label, then = std::move(then)](const Result<JsonReply>& reply) {
              if (!reply) return then(reply.error());
              then(DecodeVector(*reply, label));
            });
}

}  // namespace swarmctl::clients
