#pragma once

#include "state/request.hpp"

namespace swarmctl::planning {

// A command writes its request at least this often while it waits. After that it counts as gone.
inline constexpr Duration kRequestPresence = std::chrono::seconds(10);

struct RequestFacts {
  const state::Request& request;
  Duration untouched{};   // Since anyone last wrote it.
  bool working = false;   // This leader has started it.
  bool has_news = false;  // This leader has a pass number or answers that the request lacks.
  bool ready = false;     // This leader has read the cluster.
  bool shutting_down = false;
};

enum class RequestAction {
  kWait,
  kAcknowledge,
  kStart,
  kReport,
  kHangUp,  // The work goes on, as when an HTTP caller hangs up.
  kRemove,
};

// Nothing starts until an acknowledgement has been written. A command that gives up withdraws its
// request with the version that it read, so only one of the two writes can win.
RequestAction NextRequestAction(const RequestFacts& facts);

}  // namespace swarmctl::planning
