#include "informers/service_poller.hpp"

#include <algorithm>

namespace swarmctl::informers {
namespace {

struct ServiceReading {
  state::Service service;
  std::shared_ptr<const json::value> document;
};

Result<ServiceReading> DecodeReading(JsonView document) {
  auto service = state::DecodeService(document);
  if (!service) return service.error();
  return ServiceReading{std::move(*service), std::make_shared<const json::value>(document.Copy())};
}

}  // namespace

struct ServicePoller::Batch {
  std::set<state::ServiceId> ids;
  std::vector<Request> requests;
  std::vector<ServiceReading> services;
};

ServicePoller::ServicePoller(Loop& loop, clients::Engine& engine, ImageCache& images,
                             std::size_t batch_size, Sink sink)
    : loop_(loop),
      engine_(engine),
      images_(images),
      batch_size_(batch_size),
      sink_(std::move(sink)) {}

void ServicePoller::Read(std::set<state::ServiceId> ids, std::stop_token stop,
                         Callback<Documents> then, Documents known) {
  if (ids.empty()) return loop_.After({}, stop, [then] { then(Documents()); });
  waiting_.push_back({std::move(ids), std::move(stop), std::move(then), std::move(known)});
  if (!std::exchange(busy_, true)) loop_.After({}, scope_.Token(), [this] { StartBatch(); });
}

void ServicePoller::StartBatch() {
  const auto batch = std::make_shared<Batch>();
  while (!waiting_.empty() && batch->ids.size() < batch_size_) {
    for (const auto& id : waiting_.front().ids) {
      if (batch->ids.size() < batch_size_) batch->ids.insert(id);
    }
    batch->requests.push_back(std::move(waiting_.front()));
    waiting_.pop_front();
  }
  busy_ = !batch->ids.empty();
  if (!busy_) return;
  if (TakeKnownServices(*batch)) return ReadTasks(batch);

  std::vector<std::string> ids;
  for (const auto& id : batch->ids) ids.push_back(id.text);
  engine_.List<ServiceReading>(
      {.path = "/services", .query = {clients::Filter("id", ids)}, .timeout = kPollTimeout},
      DecodeReading, scope_.Token(), [this, batch](auto services) {
        if (!services) return EndBatch(*batch, services.error());
        batch->services = std::move(*services);
        // The filter matches by prefix.
        std::erase_if(batch->services, [&](const auto& reading) {
          return !batch->ids.contains(reading.service.id);
        });
        ReadImages(batch);
      });
}

// Says whether all of them are known. Otherwise one call reads them all.
bool ServicePoller::TakeKnownServices(Batch& batch) {
  Documents known;
  for (const auto& request : batch.requests) {
    for (const auto& id : request.ids) {
      if (!request.known.contains(id)) return false;
      if (batch.ids.contains(id)) known[id] = request.known.at(id);
    }
  }
  for (const auto& [id, document] : known)
    batch.services.push_back({state::DecodeService(JsonView(*document)).value(), document});
  return true;
}

// A service may be drained before any relist has shown its image.
void ServicePoller::ReadImages(const std::shared_ptr<Batch>& batch) {
  ImageNames names;
  for (const auto& reading : batch->services) names.insert(reading.service.image.name);
  images_.Learn(names, scope_.Token(), [this, batch] { ReadTasks(batch); });
}

void ServicePoller::ReadTasks(const std::shared_ptr<Batch>& batch) {
  // A filter that names a service that is gone would fail the whole request.
  std::vector<std::string> ids;
  for (const auto& reading : batch->services) ids.push_back(reading.service.id.text);
  if (ids.empty()) return EndBatch(*batch, state::Tasks());
  engine_.List<state::Task>(
      {.path = "/tasks", .query = {clients::Filter("service", ids)}, .timeout = kPollTimeout},
      state::DecodeTask, scope_.Token(),
      [this, batch](auto tasks) { EndBatch(*batch, std::move(tasks)); });
}

void ServicePoller::EndBatch(Batch& batch, Result<state::Tasks> tasks) {
  Documents documents;
  std::set<state::ServiceId> stale;
  if (tasks) {
    std::map<state::ServiceId, state::Tasks> by_service;
    for (auto& task : *tasks) by_service[task.service].push_back(std::move(task));
    for (auto& [service, document] : batch.services) {
      const auto id = service.id;
      documents[id] = document;
      state::Workload workload{std::move(service), std::move(by_service[id])};
      if (!sink_(id, std::make_shared<const state::Workload>(std::move(workload))))
        stale.insert(id);
    }
    for (const auto& id : batch.ids) {
      if (!documents.contains(id)) sink_(id, nullptr);
    }
  }

  loop_.After({}, scope_.Token(), [this] { StartBatch(); });
  for (auto& request : batch.requests) {
    if (request.stop.stop_requested()) continue;
    if (!tasks) {
      request.then(tasks.error());
    } else if (std::ranges::any_of(stale, [&](auto& id) { return request.ids.contains(id); })) {
      request.then(Error{"the Engine's answer was older than an earlier one"});
    } else {
      for (const auto& id : batch.ids) {
        if (request.ids.erase(id) > 0 && documents.contains(id))
          request.documents[id] = documents[id];
      }
      if (request.ids.empty()) {
        request.then(std::move(request.documents));
      } else {
        waiting_.push_back(std::move(request));
      }
    }
  }
}

}  // namespace swarmctl::informers
