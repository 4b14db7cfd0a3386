#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "state/own_config.hpp"

namespace swarmctl::state {

// One line of `swarmctl events`.
struct HistoryEntry {
  // Every leader derives the same ID for the same thing, so telling it again adds no line.
  std::string id;
  WallTime time;
  std::string type;
  std::string message;
  bool warning = false;  // It needs a person.
  bool unsent = false;   // The webhook has yet to be told.
  json::object details;  // Such as "service" and "node".

  bool operator==(const HistoryEntry&) const = default;
};

json::object ToJson(const HistoryEntry& entry);

// The history is a row of numbered pages, each in a config. Only the newest takes new entries.
struct HistoryPage {
  static constexpr std::size_t kMostPages = 32;
  static constexpr std::size_t kMostBytes = 32UL << 10U;
  static constexpr std::size_t kMostEntryBytes = 8UL << 10U;

  std::vector<HistoryEntry> entries;
  bool full = false;
  bool foreign = false;  // Its config is unreadable, so it is neither written nor removed.
};

std::string PageName(std::int64_t number);
std::optional<std::int64_t> PageNumber(std::string_view config_name);
HistoryPage DecodePage(const OwnConfig& config);
json::object EncodePage(const HistoryPage& page);

// The stored pages, and the entries that wait to be stored.
class History {
 public:
  // The oldest waiting entry is dropped to make room for one more.
  static constexpr std::size_t kMostWaiting = 2000;

  // Takes what Swarm has, as it was just read or written.
  void PutPage(std::int64_t number, HistoryPage page);
  void ErasePage(std::int64_t number) { pages_.erase(number); }

  // An entry whose ID is known replaces that one, unless it says the same. It keeps its place and
  // its time, and is not sent a second time.
  void Add(HistoryEntry entry);
  void MarkSent(const std::string& id);

  const HistoryEntry* Find(const std::string& id) const;
  std::vector<const HistoryEntry*> All() const;  // The oldest first.
  bool AnyWaiting() const { return !waiting_.empty(); }

  // The page on which the oldest waiting entry belongs. There must be one.
  std::int64_t NextPageToWrite() const;
  // The page that must be removed before that one is made, if any.
  std::optional<std::int64_t> PageToRemove() const;
  // That page with every waiting entry that belongs on it and fits.
  HistoryPage Filled(std::int64_t number) const;

 private:
  std::int64_t OpenPage() const;
  void Wait(HistoryEntry entry);

  std::map<std::int64_t, HistoryPage> pages_;
  std::deque<HistoryEntry> waiting_;
};

}  // namespace swarmctl::state
