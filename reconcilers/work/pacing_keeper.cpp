#include "reconcilers/work/pacing_keeper.hpp"

#include "base/backoff.hpp"

namespace swarmctl::reconcilers {

Result<void> PacingKeeper::Take(const Result<state::OwnConfig>& config) {
  auto record = config ? DecodePacing(*config) : config.error();
  if (!record) return record.error();
  if (config->Exists() && config->version < oldest_true_)
    return Error{"the Engine's answer is out of date"};
  oldest_true_ = config->version;
  record_ = std::move(*record);
  if (!std::exchange(why_unknown_, {}).empty()) queues_.WakePass();
  return {};
}

void PacingKeeper::Load() {
  cluster_.ReadOwnConfig(
      state::kPacingConfig, state::kPacingLabel, scope_.Token(), [this](const auto& config) {
        const auto read = Take(config);
        failures_ = read ? 0 : failures_ + 1;
        if (read) return;
        why_unknown_ = read.error().message;
        loop_.After(Backoff(failures_, std::chrono::milliseconds(100), std::chrono::seconds(30)),
                    retry_.Reset(), [this] { Load(); });
      });
}

void PacingKeeper::Edit(std::function<void(state::Pacing&)> edit, std::stop_token stop,
                        Callback<void> then, int tries) {
  // The record that was sent last, and the version that it was to replace.
  const auto sent = std::make_shared<std::optional<std::pair<state::Pacing, state::Version>>>();
  const auto change =
      [=, this](const state::OwnConfig& config) -> Result<std::optional<json::object>> {
    sent->reset();
    if (const auto taken = Take(config); !taken) return taken.error();
    auto next = record_;
    edit(next);
    if (next == record_) return std::optional<json::object>();
    sent->emplace(next, config.version);
    return std::optional(EncodePacing(next));
  };
  writer_.UpdateRecord(state::kPacingConfig, state::kPacingLabel, change, scope_.Token(),
                       [=, this](const Result<void>& outcome) {
                         if (!outcome && tries > 1) return Edit(edit, stop, then, tries - 1);
                         if (!outcome) {
                           // The last write may have landed all the same.
                           why_unknown_ = outcome.error().message;
                           Load();
                         } else if (*sent) {
                           if (oldest_true_ <= (*sent)->second)
                             std::tie(record_, oldest_true_) =
                                 std::pair((*sent)->first, (*sent)->second + 1);
                           queues_.WakePass();
                         }
                         if (!stop.stop_requested()) then(outcome);
                       });
}

}  // namespace swarmctl::reconcilers
