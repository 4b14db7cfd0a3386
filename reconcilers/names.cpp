#include <array>

#include "reconcilers/control.hpp"
#include "reconcilers/pass_result.hpp"

namespace swarmctl::reconcilers {

std::string_view Name(ExitReason reason) {
  constexpr std::array<std::string_view, kExitReasons> kNames{"balanced",
                                                              "completed",
                                                              "variance_below_threshold",
                                                              "no_eligible_services",
                                                              "dry_run",
                                                              "no_signal",
                                                              "engine_error",
                                                              "cancelled",
                                                              "shutdown",
                                                              "leadership_lost"};
  return kNames.at(static_cast<std::size_t>(reason));
}

std::string_view Name(DrainStatus status) {
  constexpr std::array<std::string_view, 3> kNames{"drained", "timed_out", "degraded"};
  return kNames.at(static_cast<std::size_t>(status));
}

}  // namespace swarmctl::reconcilers
