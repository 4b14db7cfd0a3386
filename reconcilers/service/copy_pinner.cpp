#include "reconcilers/service/copy_pinner.hpp"

#include "planning/copy/copy_pins.hpp"

namespace swarmctl::reconcilers {
namespace {

constexpr Duration kLookAtHeldService = std::chrono::milliseconds(500);
// Another leader may have begun a copy that our reading of the record does not have yet.
constexpr Duration kLongestDisagreement = std::chrono::seconds(30);

// The copy that has written its pin is over.
bool IsLetGo(const ServiceInputs& in, const state::Workload& workload) {
  const auto& id = workload.service.move->record.copy;
  if (id == planning::kHeldForOpening) return planning::OpeningsToAvoid(workload, in.store).empty();
  if (const auto* copy = in.copies.Record().Find(id)) return !copy->Open();
  in.copies.Wake();
  return in.copies.ReadAt() &&
         std::chrono::abs(*in.copies.ReadAt() - workload.service.updated) > kLongestDisagreement;
}

}  // namespace

bool PinForCopy(const ServiceInputs& in, Pinner& pinner, const FreshService& fresh) {
  const auto& service = fresh.Service();
  const auto* copy = in.copies.Record().Moving(service.name);
  if (copy != nullptr && copy->step == state::Copy::Step::kWaiting) copy = nullptr;
  if (!planning::CopyMayPin(service)) return false;
  std::optional<planning::WriteMove> write;
  if (copy == nullptr && service.HeldByCopy() && IsLetGo(in, fresh.workload)) {
    write = planning::HandBackPin(service);
  } else if (copy != nullptr) {
    if (!planning::PinIsAhead(*copy, service))
      write = planning::NextCopyPin(*copy, fresh.workload, in.store);
  } else if (!service.HeldByCopy() || service.move->record.copy == planning::kHeldForOpening) {
    write = planning::NextOpeningPin(fresh.workload, in.store);
  }
  if (!write && copy == nullptr && !service.HeldByCopy()) return false;

  in.intents.End(service.id, {IntentResult::Kind::kRefused, "it is held for a copy"});
  if (write && fresh.tasks_only) {
    fresh.finish(RequeueAfter());
  } else if (write) {
    pinner.Write(fresh, *write, copy);
  } else {
    // A copy may take hours, and neither a pass nor a shutdown waits for that.
    in.moves.Set(service.id, false);
    fresh.finish(RequeueAfter{kLookAtHeldService});
  }
  return true;
}

}  // namespace swarmctl::reconcilers
