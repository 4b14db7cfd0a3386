#pragma once

#include "reconcilers/shared/context.hpp"

namespace swarmctl::reconcilers {

// One reconcile's reading of a service. It ends with one call of `finish` or of Write.
struct FreshService {
  const Context& context;
  const state::Workload& workload;
  JsonView document;
  std::stop_token stop;
  Finish finish;

  const state::Service& Service() const { return workload.service; }

  // Succeeds only if the service is still as it was read. Either way it is reconciled again.
  void Write(json::object spec) const;
};

}  // namespace swarmctl::reconcilers
