#pragma once

#include "operations/install/managers.hpp"
#include "operations/install/report.hpp"

namespace swarmctl::operations::install {

struct UninstallRequest {
  Duration timeout{};
  bool dry_run = false;
  bool yes = false;
};

// Removes nothing while the controller has work open. Running it again after an interruption
// finishes the job.
Result<void> Uninstall(const UninstallRequest& request, const Managers& managers, Report& report);

}  // namespace swarmctl::operations::install
