#include "test/simulation/storm/setbacks.hpp"

#include <algorithm>

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

// From a read to the commit of the write that was decided on it, when nothing goes wrong.
constexpr Duration kUsualNews = 250ms;
// A slow read, a frozen view and a slow write, one after another.
constexpr Duration kStalestNews = 12s;

// The most that it can cost: the request's timeout, its delay, or the wait before the next try.
Duration CostOf(Mishap mishap, bool write) {
  if (mishap == Mishap::kHang) return write ? 10s : 5s;
  return mishap == Mishap::kSlowSend || mishap == Mishap::kSlowReply ? 4s : 500ms;
}

// Moves and drains poll with these. They wait for no full list, no image and no record.
bool IsPoll(const ApiRequest& request) {
  if (request.kind == "nodes") return true;
  return (request.kind == "services" || request.kind == "tasks") && !request.query.empty();
}

bool IsPartOfAList(const ApiRequest& request) {
  return request.query.empty() && (request.id.empty() || request.kind == "images");
}

void Extend(Time& until, Time to) { until = std::max(until, to); }

}  // namespace

void Setbacks::NoteMishap(const Instance& instance, const ApiRequest& request, Mishap mishap) {
  if (!instance.Leads()) return;
  const auto until = rig_.loop.Now() + CostOf(mishap, request.IsWrite());
  if (mishap == Mishap::kSlowSend || mishap == Mishap::kSlowReply) Extend(stale_until_, until);
  if (!request.IsWrite()) {
    if (IsPoll(request)) Extend(slow_until_[""], until);
    if (!IsPartOfAList(request)) return;
    Extend(list_ends_, mishap == Mishap::kHang ? rig_.loop.Now() + 1min : until);
    if (MayNotKnowANode()) Extend(unaware_until_, list_ends_ + rig_.settings.poll_interval);
    return;
  }
  Extend(slow_until_[request.id], until);
  // A move first saves the service's previous spec in a config.
  if (request.kind != "configs" || request.IsReport()) return;
  for (const auto& [id, service] : rig_.swarm.State().services) {
    if ((request.id + request.body).find(id) != std::string::npos) Extend(slow_until_[id], until);
  }
}

void Setbacks::NoteFrozenView(Duration span) {
  Extend(slow_until_[""], rig_.loop.Now() + span);
  Extend(stale_until_, rig_.loop.Now() + span);
}

void Setbacks::NoticeNode(const SimNode& node) {
  if (std::exchange(node_states_[node.id], node.state) != node.state)
    node_changed_ = rig_.loop.Now();
}

void Setbacks::NoteDroppedEvent(const Instance& instance) {
  if (instance.Leads() && node_changed_ == rig_.loop.Now())
    Extend(unaware_until_, std::max(node_changed_, list_ends_) + rig_.settings.poll_interval);
}

bool Setbacks::Leaderless() const {
  const auto& state = rig_.swarm.State();
  if (state.leader.empty() || !rig_.Leader().Leads()) return true;
  return rig_.loop.Now() - failed_over_ < 16s &&
         std::ranges::any_of(
             state.nodes, [](auto& node) { return node.second.state == "unknown"; });
}

bool Setbacks::LeaderIsShuttingDown() const {
  if (rig_.swarm.State().leader.empty()) return false;
  const auto found = shutting_down_.find(rig_.Leader().name);
  return found != shutting_down_.end() && found->second == rig_.Leader().Life();
}

bool Setbacks::Slowed(const SimService& service) const {
  const auto slow = [&](const std::string& id) {
    const auto until = slow_until_.find(id);
    return until != slow_until_.end() && rig_.loop.Now() < until->second;
  };
  return slow("") || slow(service.id) || std::ranges::any_of(service.tasks, [&](auto& entry) {
           return entry.second.Wanted() && slow(entry.second.node);
         });
}

bool Setbacks::Disturbed(const SimService& service) const {
  const auto& status = service.update_state;
  const bool rolls_out = status == "updating" || status == "rollback_started";
  if (OwnerWroteWithin(service, rolls_out ? 10min : 1s)) return true;
  std::set<std::int64_t> struck;
  std::set<std::int64_t> sound;
  for (const auto& [serial, task] : service.tasks) {
    const auto* node = rig_.swarm.State().Node(task.node);
    const bool lost = node != nullptr && !node->alive;
    if (failing_.contains(serial) || lost || task.started_in_failover) {
      struck.insert(task.slot);
    } else if (task.Serving()) {
      sound.insert(task.slot);
    }
  }
  return std::ranges::any_of(service.tasks, [&](const auto& entry) {
    const SimTask& task = entry.second;
    return task.Wanted() && struck.contains(task.slot) && !sound.contains(task.slot);
  });
}

Duration Setbacks::AgeOfNews() const {
  // A write that meets an election waits for its end.
  const auto stale_until = std::max(stale_until_, failed_over_ + kUsualNews);
  return rig_.loop.Now() < stale_until + kUsualNews ? kStalestNews : kUsualNews;
}

bool Setbacks::OwnerWroteWithin(const SimService& service, Duration span) const {
  const auto wrote = owner_wrote_.find(service.id);
  return wrote != owner_wrote_.end() && rig_.loop.Now() - wrote->second < span;
}

}  // namespace swarmctl::test
