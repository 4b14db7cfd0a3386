#pragma once

#include <string>

#include "base/loop.hpp"
#include "clients/http.hpp"
#include "clients/memory_source.hpp"

namespace swarmctl::clients {

struct PrometheusOptions {
  std::string url;  // What precedes /api/v1, without a final slash.
  std::string query = "100 * (1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)";
  std::string node_label = "instance";
  // At most one of these. It is read for each query, so it can be replaced without a restart.
  std::string token_file;
  std::string basic_auth_file;  // USER:PASSWORD
};

// Runs an instant query that gives each node's percent of memory used.
class PrometheusSource final : public MemorySource {
 public:
  PrometheusSource(Loop& loop, Transport& transport, PrometheusOptions options);

  void Fetch(std::stop_token stop, Callback<std::vector<MemorySample>> then) override;

 private:
  Loop& loop_;
  Transport& transport_;
  PrometheusOptions options_;
};

}  // namespace swarmctl::clients
