#include "reconcilers/work/pacing_keeper.hpp"

#include "base/backoff.hpp"

namespace swarmctl::reconcilers {

void PacingKeeper::Read(Callback<state::OwnConfig> then) {
  cluster_.ReadOwnConfig(state::kPacingConfig, state::kPacingLabel, scope_.Token(),
                         [this, then = std::move(then)](const Result<state::OwnConfig>& config) {
                           auto record = config ? DecodePacing(*config) : config.error();
                           if (!record) return then(record.error());
                           if (config->Exists() && config->version < oldest_true_)
                             return then(Error{"the Engine's answer is out of date"});
                           oldest_true_ = config->version;
                           record_ = std::move(*record);
                           if (!std::exchange(why_unknown_, {}).empty()) queues_.WakePass();
                           then(config);
                         });
}

void PacingKeeper::Load() {
  Read([this](const Result<state::OwnConfig>& read) {
    failures_ = read ? 0 : failures_ + 1;
    if (read) return;
    why_unknown_ = read.error().message;
    loop_.After(Backoff(failures_, std::chrono::milliseconds(100), std::chrono::seconds(30)),
                retry_.Reset(), [this] { Load(); });
  });
}

void PacingKeeper::Edit(std::function<void(state::Pacing&)> edit, std::stop_token stop,
                        Callback<void> then, int tries) {
  const auto end = [=, this](const Result<void>& outcome) {
    if (!outcome && tries > 1) return Edit(edit, stop, then, tries - 1);
    if (!outcome) {
      // The last write may have landed all the same.
      why_unknown_ = outcome.error().message;
      Load();
    }
    if (!stop.stop_requested()) then(outcome);
  };
  Read([=, this](const Result<state::OwnConfig>& config) {
    if (!config) return end(config.error());
    auto next = record_;
    edit(next);
    if (next == record_) return end({});
    writer_.WriteConfig(*config, state::kPacingLabel, EncodePacing(next), scope_.Token(),
                        [=, this](const Result<void>& written) {
                          if (written && oldest_true_ <= config->version) {
                            record_ = next;
                            oldest_true_ = config->version + 1;
                          }
                          if (written) queues_.WakePass();
                          end(written);
                        });
  });
}

}  // namespace swarmctl::reconcilers
