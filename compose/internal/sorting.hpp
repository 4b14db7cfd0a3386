#pragma once

#include <map>
#include <type_traits>
#include <utility>
#include <vector>

namespace swarmctl::compose {

// Keeps the order of items with equal keys. libstdc++ 12's stable_sort does not compile cleanly
// with clang 19.
template <class T, class Key>
void SortBy(std::vector<T>& items, Key key) {
  std::multimap<std::invoke_result_t<Key, const T&>, T> sorted;
  for (auto& item : items) {
    auto place = key(item);
    sorted.emplace(std::move(place), std::move(item));
  }
  items.clear();
  for (auto& [place, item] : sorted) items.push_back(std::move(item));
}

}  // namespace swarmctl::compose
