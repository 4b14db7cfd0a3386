#include "planning/request/request_steps.hpp"

namespace swarmctl::planning {
namespace {

// Long enough for a command to sit out an election, and come back for its answer.
constexpr Duration kKeepForCommand = std::chrono::minutes(10);
constexpr Duration kKeepAcceptedPass = std::chrono::hours(1);

}  // namespace

RequestAction NextRequestAction(const RequestFacts& facts) {
  using enum RequestAction;
  const auto& request = facts.request;
  if (request.withdrawn || (request.answers && request.detached)) return kRemove;
  if (facts.has_news) return kReport;

  // A drain is recorded on its node, and is resumed from there. A pass has only its request.
  const bool pass_owed = request.command == state::Request::Command::kRebalance &&
                         request.Accepted() && !request.answers &&
                         (facts.working || facts.untouched < kKeepAcceptedPass);
  const bool wanted = pass_owed || (!request.answers && facts.untouched < kRequestPresence);
  if (!wanted) {
    if (facts.untouched >= kKeepForCommand) return kRemove;
    return facts.working && !request.answers ? kHangUp : kWait;
  }
  if (facts.shutting_down && !facts.working) return kWait;
  if (request.heard != request.asked) return kAcknowledge;
  return request.Accepted() && facts.ready && !facts.working ? kStart : kWait;
}

}  // namespace swarmctl::planning
