#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/time.hpp"

namespace swarmctl::test {

struct UpdatePolicy {
  std::int64_t parallelism = 1;
  Duration delay{};
  Duration monitor = std::chrono::seconds(5);
  std::string on_failure = "pause";
  double most_failures = 0;
  bool start_first = false;
};

// Who sends a write: a name for invariants to judge by, and the registry credential, if any.
struct Sender {
  std::string name = "owner";
  std::string credential;
};

// One version of a service's spec, shared with the tasks that were made from it. It is decoded
// here, apart from the product's decoders, so that the two cannot share a mistake.
struct Revision {
  enum class Mode { kReplicated, kGlobal, kJob };

  // `engine` is the version of the Docker that stores it.
  Revision(json::object posted, std::int64_t spec_version, Sender from,
           std::string_view engine = {});

  JsonView View() const { return JsonView(spec); }
  JsonView Task() const { return View()["TaskTemplate"]; }
  JsonView Placement() const { return Task()["Placement"]; }
  bool SameSpec(const Revision& other) const;
  bool SamePlacement(const Revision& other) const;
  bool SameEndpoint(const Revision& other) const;
  // Compares the task templates, but for Placement and the credential.
  bool SameContainer(const Revision& other) const;

  json::object spec;  // As the Engine gives it back.
  std::int64_t version;
  Sender sender;
  std::string text;
  std::string task_text;

  bool start_interval;  // Since Docker 25 a health check holds a field that the API does not show.
  Mode mode = Mode::kJob;
  std::int64_t replicas = 0;
  UpdatePolicy update;
  UpdatePolicy rollback;
  bool restarts = true;
  Duration restart_delay = std::chrono::seconds(5);
  std::int64_t most_restarts = 0;  // Zero is no limit, as in the API.
  std::vector<std::string> constraints;
  std::int64_t memory = 0;
  std::int64_t nano_cpus = 0;
  std::vector<std::string> host_ports;
  std::vector<std::string> networks;
};

using RevisionPtr = std::shared_ptr<const Revision>;

// What the Engine gives back for a posted spec: some zero values are dropped and others filled in.
json::object AsStored(json::object spec);

}  // namespace swarmctl::test
