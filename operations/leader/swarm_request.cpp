#include "operations/leader/swarm_request.hpp"

#include <fmt/core.h>
#include <random>

#include "clients/own_configs.hpp"
#include "planning/request/request_steps.hpp"
#include "state/labels.hpp"

namespace swarmctl::cmd {
namespace {

constexpr Duration kAnswerPoll = std::chrono::milliseconds(200);
constexpr Duration kAskAgainUnheard = std::chrono::seconds(1);
constexpr Duration kAskAgainHeard = planning::kRequestPresence / 3;
// Silence is counted in writes that Swarm took, so an election does not count as silence.
constexpr int kUnheardBeforeAccepted = 6;
// Long enough for a controller to be restarted or upgraded.
constexpr int kUnheardOnceAccepted = 60;
constexpr Duration kLongestEngineOutage = std::chrono::minutes(2);

std::string NewRequestName() {
  std::random_device random;
  return fmt::format("{}{:08x}{:08x}", state::kRequestConfigPrefix, random(), random());
}

std::string_view WhatGoesOn(const state::Request& request) {
  if (!request.Accepted()) return "nothing was done";
  if (request.command == state::Request::Command::kDrain ||
      request.command == state::Request::Command::kRetire)
    return "a drain that has begun goes on under the leader's controller; swarmctl undrain ends it";
  return "it had been accepted; see swarmctl status";
}

}  // namespace

SwarmRequest::SwarmRequest(stack::BlockingEngine& engine, state::Request request)
    : engine_(engine), request_(std::move(request)), config_{NewRequestName()} {}

Result<state::Request> SwarmRequest::Await(
    const std::function<bool(const state::Request&)>& enough) {
  if (!std::exchange(sent_, true)) {
    const auto written = Write(request_);
    asked_at_ = engine_.Now();
    if (!written) return Error{"cannot send the request: " + written.error().message};
  }
  for (auto working_at = engine_.Now();; engine_.Pause(kAnswerPoll)) {
    auto read = Read();
    if (!read && read.error().kind == ErrorKind::kNotFound)
      return Error{fmt::format("{}; {}", read.error().message, WhatGoesOn(request_))};
    if (read && read->answers) {
      Remove();
      return read;
    }
    if (Interrupts::Any()) return GiveUp("interrupted", true);
    if (read && enough(*read)) return read;
    if (read && read->heard == read->asked) unheard_ = 0;
    if (unheard_ >= (request_.Accepted() ? kUnheardOnceAccepted : kUnheardBeforeAccepted)) {
      return GiveUp(
          "no controller answers on the leading manager (see swarmctl doctor, and docker ps there)",
          false);
    }
    const auto asked = read ? Ask() : read.error();
    if (asked) {
      working_at = engine_.Now();
    } else if (engine_.Now() >= working_at + kLongestEngineOutage) {
      return GiveUp("lost the Swarm: " + asked.error().message, true);
    }
  }
}

Result<void> SwarmRequest::Ask() {
  const bool heard = request_.heard == request_.asked;
  if (engine_.Now() < asked_at_ + (heard ? kAskAgainHeard : kAskAgainUnheard)) return {};
  auto again = request_;
  ++again.asked;
  auto written = Write(again);
  if (!written) return written;
  asked_at_ = engine_.Now();
  ++unheard_;
  return {};
}

Result<state::Request> SwarmRequest::Read() {
  auto config = clients::ConfigFrom(engine_.Call(clients::ReadConfigCall(config_.name)),
                                    config_.name, state::kRequestLabel);
  if (!config) return config.error();
  if (!config->Exists()) return Error{"the request was removed", ErrorKind::kNotFound};
  auto request = state::DecodeRequest(config->record);
  if (!request) return request;
  config_ = std::move(*config);
  return request_ = *request;
}

Result<void> SwarmRequest::Write(const state::Request& request) {
  return WithoutValue(engine_.Call(
      clients::WriteConfigCall(config_, state::kRequestLabel, EncodeRequest(request))));
}

// The withdrawal carries the version that was read. If it is written, the leader has not accepted
// the request since, and never will.
Error SwarmRequest::GiveUp(const std::string& why, bool keep_pass) {
  for (int tries = 0; tries < 3 && Read(); ++tries) {
    auto last = request_;
    last.detached =
        keep_pass && last.Accepted() && last.command == state::Request::Command::kRebalance;
    last.withdrawn = !last.detached;
    if (!Write(last)) continue;
    if (last.withdrawn) Remove();
    return {fmt::format("{}; {}", why, WhatGoesOn(request_))};
  }
  return {fmt::format("{}; the request may have been accepted, so see swarmctl status", why)};
}

// The request is kept, since the next leader needs it if this one is lost during the pass.
void SwarmRequest::Detach() {
  for (int tries = 0; tries < 3 && Read(); ++tries) {
    if (request_.answers) return Remove();
    auto last = request_;
    last.detached = true;
    if (Write(last)) return;
  }
}

// If this fails, the leader removes it later.
void SwarmRequest::Remove() { (void)engine_.Call(clients::RemoveConfigCall(config_.name)); }

}  // namespace swarmctl::cmd
