#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>

#include "clients/engine.hpp"
#include "informers/image_cache.hpp"
#include "state/store.hpp"

namespace swarmctl::informers {

// Each service as the Engine gave it, for editing. One that no longer exists is absent.
using Documents = std::map<state::ServiceId, std::shared_ptr<const json::value>>;

// A hung read must not use up a drain's time, so these give up early.
inline constexpr Duration kPollTimeout = std::chrono::seconds(5);

// A delay of `least` or a little more. Reads that wait so are made together, and share their calls.
inline Duration OnTheBeat(Time now, Duration least) {
  constexpr Duration kBeat = std::chrono::milliseconds(100);
  return least + kBeat - (now + least).time_since_epoch() % kBeat;
}

// Reads chosen services and then their tasks. Swarm has no task events, so work in flight polls.
// Requests made together share one pair of calls, and only one pair is under way at a time.
class ServicePoller {
 public:
  // Gets each service that was asked for; null if it is gone. Returns false if the reading is older
  // than one that it has already.
  using Sink = std::function<bool(const state::ServiceId&, std::shared_ptr<const state::Workload>)>;

  ServicePoller(Loop& loop, clients::Engine& engine, ImageCache& images, std::size_t batch_size,
                Sink sink);

  // The reading begins after this call, so it shows every write that was answered before. A large
  // one takes several batches, so a service in the answer may have left the store since.
  // A service in `known` may be taken as it is there, with only its tasks read.
  void Read(std::set<state::ServiceId> ids, std::stop_token stop, Callback<Documents> then,
            Documents known = {});

 private:
  struct Request {
    std::set<state::ServiceId> ids;  // Still to be read.
    std::stop_token stop;
    Callback<Documents> then;
    Documents known;
    Documents documents;
  };
  struct Batch;

  void StartBatch();
  static bool TakeKnownServices(Batch& batch);
  void ReadImages(const std::shared_ptr<Batch>& batch);
  void ReadTasks(const std::shared_ptr<Batch>& batch);
  void EndBatch(Batch& batch, Result<state::Tasks> tasks);

  Loop& loop_;
  clients::Engine& engine_;
  ImageCache& images_;
  std::size_t batch_size_;
  Sink sink_;
  std::deque<Request> waiting_;
  bool busy_ = false;
  Scope scope_;
};

}  // namespace swarmctl::informers
