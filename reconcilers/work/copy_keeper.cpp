#include "reconcilers/work/copy_keeper.hpp"

namespace swarmctl::reconcilers {

void CopyKeeper::Set(state::Copies record, state::Version version) {
  oldest_true_ = version;
  if (std::exchange(record_, std::move(record)) != record_) hooks_.changed();
}

Result<void> CopyKeeper::Take(const Result<state::OwnConfig>& config) {
  auto record = config ? DecodeCopies(*config) : config.error();
  if (!record) return record.error();
  if (config->Exists() && config->version < oldest_true_)
    return Error{"the Engine's answer is out of date"};
  Set(std::move(*record), config->version);
  return {};
}

void CopyKeeper::Read(std::stop_token stop, Callback<void> then) {
  cluster_.ReadOwnConfig(state::kCopiesConfig, state::kCopiesLabel, scope_.Token(),
                         [=, this, began = loop_.WallNow(), before = oldest_true_](auto config) {
                           // A write of ours has overtaken the reading, and so is the newer.
                           const auto taken =
                               before == oldest_true_ ? Take(config) : Result<void>();
                           if (taken) read_at_ = began;
                           if (!std::exchange(tried_, true)) hooks_.changed();
                           if (!stop.stop_requested()) then(taken);
                         });
}

void CopyKeeper::Update(const Edit& edit, std::stop_token stop, Callback<void> then) {
  // The record that was sent last, and the version that it was to replace.
  const auto sent = std::make_shared<std::optional<std::pair<state::Copies, state::Version>>>();
  const auto change =
      [=, this](const state::OwnConfig& config) -> Result<std::optional<json::object>> {
    sent->reset();
    if (const auto taken = Take(config); !taken) return taken.error();
    const auto next = edit(record_);
    if (!next) return next.error();
    if (*next == record_) return std::optional<json::object>();
    auto fields = EncodeCopies(*next);
    // Times are stored less exactly than they are kept, and a later reading must show no change.
    sent->emplace(state::DecodeCopies({.record = fields}).value(), config.version);
    return std::optional(std::move(fields));
  };
  writer_.UpdateRecord(state::kCopiesConfig, state::kCopiesLabel, change, scope_.Token(),
                       [=, this](const Result<void>& outcome) {
                         if (outcome && *sent && oldest_true_ <= (*sent)->second)
                           Set((*sent)->first, (*sent)->second + 1);
                         // A write that has failed may have landed all the same.
                         Wake();
                         if (!stop.stop_requested()) then(outcome);
                       });
}

std::vector<const state::Copy*> CopyKeeper::Leaving(const state::NodeId& node) const {
  std::vector<const state::Copy*> copies;
  for (const auto& copy : record_.copies) {
    if (copy.Open() && copy.from == node) copies.push_back(&copy);
  }
  return copies;
}

}  // namespace swarmctl::reconcilers
