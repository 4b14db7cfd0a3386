#include "informers/memory_informer.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "state/address.hpp"

namespace swarmctl::informers {
namespace {

// Every name that a live node goes by. A name that two share maps to null.
using NodeNames = std::map<std::string, const state::Node*>;

NodeNames NamesOfLiveNodes(const state::Store& store) {
  NodeNames names;
  for (const auto& [id, node] : store.Nodes()) {
    if (node->state == state::NodeState::kDown) continue;
    for (const auto& name : {id.text, node->hostname, node->address}) {
      const auto [entry, fresh] = names.emplace(ToLower(name), node.get());
      if (entry->second != node.get()) entry->second = nullptr;
    }
  }
  names.erase("");
  return names;
}

const state::Node* NodeOfSample(const clients::MemorySample& sample, const NodeNames& names) {
  if (!(sample.percent_used >= 0 && sample.percent_used <= 100)) return nullptr;
  const auto host = state::WithoutPort(sample.node);
  const auto address = state::CanonicalAddress(host);
  const auto found = names.find(address.empty() ? ToLower(host) : address);
  return found == names.end() ? nullptr : found->second;
}

}  // namespace

std::map<state::NodeId, double> MatchSamples(const std::vector<clients::MemorySample>& samples,
                                             const state::Store& store, WallTime now) {
  const auto names = NamesOfLiveNodes(store);
  std::map<state::NodeId, double> percents;
  for (const auto& sample : samples) {
    const auto* node = NodeOfSample(sample, names);
    if (node == nullptr || now - sample.time > kStaleSample) continue;
    percents[node->id] = std::max(percents[node->id], sample.percent_used);
  }
  return percents;
}

MemoryInformer::MemoryInformer(Loop& loop, clients::MemorySource& source, telemetry::Log log)
    : loop_(loop), source_(source), log_(std::move(log)) {}

void MemoryInformer::Start(Duration interval) {
  Refresh(scope_.Token(), [this, interval](const auto&) {
    loop_.After(interval, scope_.Token(), [this, interval] { Start(interval); });
  });
}

void MemoryInformer::Refresh(std::stop_token stop, Callback<void> then) {
  const bool fetching = !waiters_.Empty();
  waiters_.Add(std::move(stop), std::move(then));
  if (fetching) return;
  source_.Fetch(fetch_.Token(), std::bind_front(&MemoryInformer::End, this));
  loop_.After(kSignalDeadline, fetch_.Token(), [this] {
    End(Error{"no answer within " + FormatDuration(kSignalDeadline), ErrorKind::kTimeout});
  });
}

void MemoryInformer::End(Result<std::vector<clients::MemorySample>> samples) {
  fetch_.Reset();
  error_ = samples ? "" : samples.error().message;
  if (samples) {
    samples_ = std::move(*samples);
  } else {
    log_.Warn("cannot read the memory signal", {{"error", error_}});
  }
  waiters_.Answer(WithoutValue(samples));
}

std::map<state::NodeId, double> MemoryInformer::Samples(const state::Store& store) const {
  return MatchSamples(samples_, store, loop_.WallNow());
}

std::optional<Duration> MemoryInformer::Age(const state::Store& store) const {
  const auto names = NamesOfLiveNodes(store);
  std::optional<WallTime> newest;
  for (const auto& sample : samples_) {
    if (NodeOfSample(sample, names) != nullptr)
      newest = std::max(newest, std::optional(sample.time));
  }
  if (!newest) return std::nullopt;
  return std::max(loop_.WallNow() - *newest, Duration::zero());
}

std::string MemoryInformer::Problem() const {
  if (!error_.empty()) return error_;
  if (samples_.empty()) return "the source gave no samples";
  return fmt::format(
      "none of {} samples, such as the one for {}, is a fresh percentage for an "
      "active worker",
      samples_.size(), Quote(samples_.front().node));
}

}  // namespace swarmctl::informers
