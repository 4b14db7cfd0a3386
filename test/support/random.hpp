#pragma once

#include <cstdint>
#include <iterator>
#include <random>
#include <utility>

#include "base/time.hpp"

namespace swarmctl::test {

// The standard distributions differ between libraries, and a seed must replay anywhere.
class Random {
 public:
  explicit Random(std::uint64_t seed) : bits_(seed) {}

  // Both ends are included.
  template <class T>
  T Between(T least, T most) {
    return least + static_cast<T>(bits_() % static_cast<std::uint64_t>(most - least + 1));
  }
  Duration Span(Duration least, Duration most) {
    return Duration(Between(least.count(), most.count()));
  }
  bool Percent(int chance) { return Between(0, 99) < chance; }

  // `items` must not be empty.
  template <class Range>
  auto& Pick(Range& items) {
    return *std::next(std::begin(items), Between<std::ptrdiff_t>(0, std::ssize(items) - 1));
  }

  template <class List>
  void Shuffle(List& items) {
    for (std::size_t i = 1; i < items.size(); ++i) {
      std::swap(items[i], items[Between<std::size_t>(0, i)]);
    }
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace swarmctl::test
