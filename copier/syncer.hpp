#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <span>
#include <thread>

#include "copier/place.hpp"

namespace swarmctl::copier {

// Writes the places' file systems to disk in the background. Work is counted by a number that only
// grows. Once the disk has failed, IsSaved and Await throw.
class Syncer {
 public:
  explicit Syncer(std::span<const Place> places);

  void Save(std::uint64_t work);
  bool IsSaved(std::uint64_t work);
  void Await(std::uint64_t work);

 private:
  void Serve(const std::stop_token& stop);

  std::span<const Place> places_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::uint64_t wanted_ = 0;
  std::uint64_t saved_ = 0;
  std::exception_ptr error_;
  std::jthread thread_;
};

}  // namespace swarmctl::copier
