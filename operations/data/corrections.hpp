#pragma once

#include "clients/blocking_engine.hpp"
#include "operations/console.hpp"

namespace swarmctl::operations {

// `swarmctl data use` and `forget`. Neither needs a controller to record what it is told.
struct DataCorrection {
  std::string service;
  std::string node;
  std::string volume;  // For forget: only this one.
  bool yes = false;
};

struct Corrected {
  bool recorded = false;
  Result<std::vector<std::string>> notes;  // Its consequences.
};

// Also waits until the service has run on the node for its soak.
Corrected UseCopy(clients::BlockingEngine& engine, const DataCorrection& asked, Console& console);
Corrected ForgetCopies(clients::BlockingEngine& engine, const DataCorrection& asked,
                       Console& console);

}  // namespace swarmctl::operations
