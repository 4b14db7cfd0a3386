#include "reconcilers/report/shrink_gauge.hpp"

#include "planning/removal/shrink.hpp"

namespace swarmctl::reconcilers {

void ShrinkGauge::Refresh(const state::Store& store, std::shared_ptr<const state::Usage> usage) {
  if (std::exchange(planning_, true)) return;
  const auto count = std::make_shared<std::size_t>();
  loop_.InBackground(
      [count, usage = std::move(usage), cluster = store.Snap(), settings = settings_] {
        *count = planning::PlanShrink(cluster, settings, *usage).removable.size();
      },
      scope_.Token(),
      [this, count] {
        count_ = *count;
        planning_ = false;
      });
}

}  // namespace swarmctl::reconcilers
