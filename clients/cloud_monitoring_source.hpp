#pragma once

#include <memory>
#include <string>

#include "clients/gce_metadata.hpp"
#include "clients/memory_source.hpp"
#include "telemetry/log.hpp"

namespace swarmctl::clients {

struct CloudMonitoringOptions {
  std::string instance_group;
  std::string project;  // Empty to ask the metadata server.
  std::string url = "https://monitoring.googleapis.com";
  std::string metadata_host = "metadata.google.internal";
};

// Reads the Ops Agent's percent of memory used, for each instance of a group.
class CloudMonitoringSource final : public MemorySource {
 public:
  static constexpr int kMostPages = 100;

  // `metadata` carries the requests to the metadata server, and must not use a proxy.
  CloudMonitoringSource(Loop& loop, Transport& api, Transport& metadata, telemetry::Log log,
                        CloudMonitoringOptions options);

  void Fetch(std::stop_token stop, Callback<std::vector<MemorySample>> then) override;

 private:
  struct Listing;
  void RequestPage(const std::shared_ptr<Listing>& listing);
  void TakePage(const std::shared_ptr<Listing>& listing, const JsonReply& reply);

  Loop& loop_;
  Transport& api_;
  telemetry::Log log_;
  CloudMonitoringOptions options_;
  GceMetadata metadata_;
};

}  // namespace swarmctl::clients
