#pragma once

#include <optional>
#include <vector>

#include "reconcilers/status.hpp"
#include "state/history.hpp"

namespace swarmctl::reconcilers {

// The last ten, the newest first.
std::vector<Status::FinishedDrain> FinishedDrains(const state::History& history);

// What the caller of the node's latest drain was told, or would have been, if that drain has ended
// and did so after `since`.
std::optional<json::object> AnswerToDrain(const state::History& history, const state::NodeId& node,
                                          WallTime since);

}  // namespace swarmctl::reconcilers
