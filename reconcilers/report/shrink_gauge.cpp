#include "reconcilers/report/shrink_gauge.hpp"

#include "planning/removal/shrink.hpp"

namespace swarmctl::reconcilers {

void ShrinkGauge::Refresh(const state::Store& store) {
  if (std::exchange(planning_, true)) return;
  const auto count = std::make_shared<std::size_t>();
  loop_.Offload(
      [count, cluster = store.Snap(), settings = settings_] {
        *count = planning::PlanShrink(cluster, settings).removable.size();
      },
      scope_.Token(),
      [this, count] {
        count_ = *count;
        planning_ = false;
      });
}

}  // namespace swarmctl::reconcilers
