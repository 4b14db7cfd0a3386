#include "copier/syncer.hpp"

#include <set>

#include "copier/errors.hpp"

namespace swarmctl::copier {

Syncer::Syncer(std::span<const Place> places)
    : places_(places), thread_([this](const std::stop_token& stop) { Serve(stop); }) {}

void Syncer::Save(std::uint64_t work) {
  const std::lock_guard lock(mutex_);
  wanted_ = std::max(wanted_, work);
  changed_.notify_all();
}

bool Syncer::IsSaved(std::uint64_t work) {
  const std::lock_guard lock(mutex_);
  if (error_) std::rethrow_exception(error_);
  return saved_ >= work;
}

void Syncer::Await(std::uint64_t work) {
  Save(work);
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return error_ || saved_ >= work; });
  if (error_) std::rethrow_exception(error_);
}

void Syncer::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!error_ && changed_.wait(lock, stop, [&] { return wanted_ > saved_; })) {
    const auto work = wanted_;
    lock.unlock();
    std::exception_ptr error;
    try {
      std::set<dev_t> devices;
      for (const Place& place : places_)
        if (devices.insert(StatOf(*place.top).st_dev).second)
          Must(syncfs(*place.top), "save", place.name);
    } catch (const Fatal&) {
      error = std::current_exception();
    }
    lock.lock();
    error_ = error;
    saved_ = work;
    changed_.notify_all();
  }
}

}  // namespace swarmctl::copier
