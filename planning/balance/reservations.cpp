#include "planning/balance/reservations.hpp"

namespace swarmctl::planning {
namespace {

// Smaller differences are not worth a deploy, whatever their ratio.
constexpr double kMemoryThatMatters = 64 << 20;
constexpr double kCpuThatMatters = 0.25;

}  // namespace

std::vector<std::string_view> JudgeReservation(const state::Resources& reserved,
                                               const state::Use& used) {
  std::vector<std::string_view> flags;
  const auto judge = [&](double reservation, double use, double matters, std::string_view under,
                         std::string_view over) {
    if (use > 1.5 * reservation && use - reservation >= matters) flags.push_back(under);
    if (reservation > 3 * use && reservation - use >= matters) flags.push_back(over);
  };
  judge(static_cast<double>(reserved.memory_bytes), used.memory_bytes, kMemoryThatMatters,
        "memory_under_reserved", "memory_over_reserved");
  judge(static_cast<double>(reserved.nano_cpus) / 1e9, used.cpus, kCpuThatMatters,
        "cpu_under_reserved", "cpu_over_reserved");
  return flags;
}

}  // namespace swarmctl::planning
