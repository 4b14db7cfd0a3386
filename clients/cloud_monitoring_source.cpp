#include "clients/cloud_monitoring_source.hpp"

#include <fmt/core.h>
#include <map>

#include "base/text.hpp"

namespace swarmctl::clients {
namespace {

using NewestSamples = std::map<std::string, MemorySample>;

Pairs TimeSeriesQuery(const std::string& instance_group, WallTime now) {
  const auto filter = fmt::format(
      R"(metric.type="agent.googleapis.com/memory/percent_used" AND metric.labels.state="used" )"
      R"(AND resource.type="gce_instance" AND metadata.system_labels.instance_group={})",
      ToJsonText(json::string(instance_group)));
  // A series names its instance only if a reduction is grouped by that name.
  return {{"filter", filter},
          {"interval.startTime", FormatTimestamp(now - std::chrono::minutes(10))},
          {"interval.endTime", FormatTimestamp(now)},
          {"aggregation.alignmentPeriod", "60s"},
          {"aggregation.perSeriesAligner", "ALIGN_MEAN"},
          {"aggregation.crossSeriesReducer", "REDUCE_MEAN"},
          {"aggregation.groupByFields", "metadata.system_labels.name"},
          {"view", "FULL"}};
}

// Pages are counted in points, so one series can span two of them.
void KeepNewestPoints(JsonView page, NewestSamples& newest) {
  for (const auto series : page["timeSeries"].Items()) {
    const auto name = series["metadata"]["systemLabels"]["name"].String();
    for (const auto point : series["points"].Items()) {
      const auto time = ParseTimestamp(point["interval"]["endTime"].Text());
      const auto value = point["value"]["doubleValue"].Copy();  // NaN comes as text.
      if (name.empty() || !time || !value.is_number()) continue;
      if (auto& sample = newest[name]; *time > sample.time) {
        sample = {name, value.to_number<double>(), *time};
      }
    }
  }
}

Error MonitoringError(const JsonReply& reply) {
  const auto message = JsonView(reply.body)["error"]["message"];
  return {fmt::format(
      "Cloud Monitoring answered {}: {}{}", reply.http.status,
      message ? Quote(message.Text()) : "no list of time series",
      reply.http.status == 403 ? "; the service account needs roles/monitoring.viewer" : "")};
}

}  // namespace

// One Fetch in progress.
struct CloudMonitoringSource::Listing {
  std::stop_token stop;
  Callback<std::vector<MemorySample>> then;
  std::string url;  // A page token is valid only with the query that gave it.
  std::string page_token;
  int pages = 0;
  bool renewed_token = false;
  std::string gap;  // Why the data may be incomplete.
  NewestSamples newest;
};

CloudMonitoringSource::CloudMonitoringSource(Loop& loop, Transport& api, Transport& metadata,
                                             telemetry::Log log, CloudMonitoringOptions options)
    : loop_(loop),
      api_(api),
      log_(std::move(log)),
      options_(std::move(options)),
      metadata_(loop, metadata, options_.metadata_host) {}

void CloudMonitoringSource::Fetch(std::stop_token stop, Callback<std::vector<MemorySample>> then) {
  const auto list = [this, stop, then](const Result<std::string>& project) {
    if (!project) return then(project.error());
    auto url = fmt::format("{}/v3/projects/{}/timeSeries{}", options_.url, PercentEncode(*project),
                           QueryString(TimeSeriesQuery(options_.instance_group, loop_.WallNow())));
    RequestPage(std::make_shared<Listing>(Listing{stop, then, std::move(url)}));
  };
  if (options_.project.empty()) return metadata_.Project(stop, list);
  list(options_.project);
}

void CloudMonitoringSource::RequestPage(const std::shared_ptr<Listing>& listing) {
  metadata_.Token(listing->stop, [this, listing](const Result<std::string>& token) {
    if (!token) return listing->then(token.error());
    auto url = listing->url;
    if (!listing->page_token.empty()) url += "&pageToken=" + PercentEncode(listing->page_token);
    FetchJson(loop_, api_, "Cloud Monitoring", std::move(url),
              {{"Authorization", "Bearer " + *token}}, listing->stop,
              [this, listing](const Result<JsonReply>& reply) {
                if (!reply) return listing->then(reply.error());
                TakePage(listing, *reply);
              });
  });
}

void CloudMonitoringSource::TakePage(const std::shared_ptr<Listing>& listing,
                                     const JsonReply& reply) {
  if (reply.http.status == 401) {
    metadata_.ForgetToken();
    if (!std::exchange(listing->renewed_token, true)) return RequestPage(listing);
  }
  if (!reply.http.Ok() || !reply.body.is_object()) return listing->then(MonitoringError(reply));

  const JsonView page(reply.body);
  KeepNewestPoints(page, listing->newest);
  for (const auto error : page["executionErrors"].Items()) {
    listing->gap = Quote(error["message"].Text());
  }
  listing->page_token = page["nextPageToken"].String();
  if (!listing->page_token.empty()) {
    if (++listing->pages < kMostPages) return RequestPage(listing);
    return listing->then(Error{fmt::format("Cloud Monitoring gave over {} pages", kMostPages)});
  }

  // Each series is one instance's own, so those that came are right even if others are missing.
  if (!listing->gap.empty()) {
    if (listing->newest.empty()) {
      return listing->then(Error{"Cloud Monitoring could not run the query: " + listing->gap});
    }
    log_.Warn("memory signal is partial", {{"error", listing->gap}});
  }
  std::vector<MemorySample> samples;
  samples.reserve(listing->newest.size());
  for (auto& [name, sample] : listing->newest) samples.push_back(std::move(sample));
  listing->then(std::move(samples));
}

}  // namespace swarmctl::clients
