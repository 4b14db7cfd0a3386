#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "state/copy_job.hpp"

namespace swarmctl::copier {

using Phase = state::CopyReport::Phase;

inline Time Now() { return std::chrono::steady_clock::now(); }

// Tells a new phase at once, and any other change within a second. kDone and kFailed are final.
class Reporter {
 public:
  using Sink = std::function<void(const state::CopyReport&)>;

  explicit Reporter(Sink sink);

  state::CopyReport Get();
  void Set(const state::CopyReport& report);
  void Wait(std::string_view what_for) { Enter(Phase::kStarting, what_for); }
  void Fail(std::string_view why) { Enter(Phase::kFailed, why); }
  void Enter(Phase phase, std::string_view error = "");

 private:
  void Tell();

  Sink sink_;
  std::mutex mutex_;
  std::condition_variable_any tick_;
  state::CopyReport report_;
  state::CopyReport told_;
  std::jthread ticker_;
};

}  // namespace swarmctl::copier
