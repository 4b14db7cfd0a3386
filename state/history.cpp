#include "state/history.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "state/labels.hpp"
#include "state/timestamps.hpp"

namespace swarmctl::state {
namespace {

constexpr std::size_t kLongestText = 1000;
// Far more than a Swarm can reach, and far from overflowing an event's number.
constexpr std::int64_t kHighestPage = 1'000'000'000'000;

json::object StoredEntry(const HistoryEntry& entry) {
  auto fields = ToJson(entry);
  if (entry.unsent) fields["unsent"] = true;
  return fields;
}

std::size_t BytesOf(const HistoryEntry& entry) { return ToJsonText(StoredEntry(entry)).size() + 1; }

HistoryEntry DecodeEntry(JsonView fields) {
  HistoryEntry entry{.id = fields["id"].String(),
                     .time = TimeOf(fields["time"]),
                     .type = fields["type"].String(),
                     .message = fields["message"].String(),
                     .warning = fields["severity"].Text() == "warning",
                     .unsent = fields["unsent"].Flag(),
                     .details = fields.Object()};
  for (const auto* key : {"id", "time", "type", "message", "severity", "unsent"})
    entry.details.stable_erase(key);
  return entry;
}

std::string Shortened(std::string_view text, std::size_t longest) {
  return ValidUtf8(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

// Cuts every text to `longest` bytes, and every list to a fortieth of that many items.
void Shorten(json::value& value, std::size_t longest) {
  if (auto* text = value.if_string()) {
    *text = Shortened(*text, longest);
  } else if (auto* items = value.if_array()) {
    items->resize(std::min(items->size(), longest / 40));
    for (auto& item : *items) Shorten(item, longest);
  } else if (auto* fields = value.if_object()) {
    for (auto& field : *fields) Shorten(field.value(), longest);
  }
}

// The entry as it will be read back, so that the two compare equal.
HistoryEntry Storable(const HistoryEntry& entry) {
  for (auto longest = kLongestText;; longest /= 2) {
    json::value fields = StoredEntry(entry);
    Shorten(fields, longest);
    auto fitted = DecodeEntry(JsonView(fields));
    if (BytesOf(fitted) <= HistoryPage::kMostEntryBytes || longest == 0) return fitted;
  }
}

template <class Entries>
auto* FindEntry(Entries& entries, const std::string& id) {
  const auto found = std::ranges::find(entries, id, &HistoryEntry::id);
  return found == entries.end() ? nullptr : &*found;
}

// Room is kept for the word that marks it as full.
std::size_t BytesOf(const HistoryPage& page) { return SealRecord(EncodePage(page)).size() + 16; }

}  // namespace

json::object ToJson(const HistoryEntry& entry) {
  json::object fields{{"id", entry.id},
                      {"time", FormatTimestamp(entry.time)},
                      {"type", entry.type},
                      {"severity", entry.warning ? "warning" : "info"},
                      {"message", entry.message}};
  fields.insert(entry.details.begin(), entry.details.end());
  return fields;
}

std::string PageName(std::int64_t number) {
  return fmt::format("{}{}", kEventsConfigPrefix, number);
}

std::optional<std::int64_t> PageNumber(std::string_view config_name) {
  const auto number = ParseInteger(config_name.substr(config_name.rfind('-') + 1));
  if (!number || *number < 1 || *number > kHighestPage || PageName(*number) != config_name)
    return std::nullopt;
  return number;
}

HistoryPage DecodePage(const OwnConfig& config) {
  if (!config.unreadable.empty()) return {.full = true, .foreign = true};
  const JsonView record(config.record);
  HistoryPage page{.full = record["full"].Flag()};
  for (const auto entry : record["events"].Items()) page.entries.push_back(DecodeEntry(entry));
  return page;
}

json::object EncodePage(const HistoryPage& page) {
  json::array events;
  for (const auto& entry : page.entries) events.emplace_back(StoredEntry(entry));
  json::object record{{"events", std::move(events)}};
  if (page.full) record["full"] = true;
  return record;
}

void History::PutPage(std::int64_t number, HistoryPage page) {
  std::erase_if(waiting_, [&](const HistoryEntry& entry) {
    const auto* stored = FindEntry(page.entries, entry.id);
    if (stored == nullptr) return false;
    // A correction for which its page has no room is given up, since the bound comes first.
    return *stored == entry ||
           BytesOf(page) - BytesOf(*stored) + BytesOf(entry) > HistoryPage::kMostBytes;
  });
  pages_[number] = std::move(page);
}

void History::Add(HistoryEntry entry) {
  entry = Storable(entry);
  if (const auto* known = Find(entry.id)) {
    if (known->message == entry.message && known->warning == entry.warning) return;
    entry.time = known->time;
    if (known->warning) entry.unsent = known->unsent;
  }
  Wait(std::move(entry));
}

void History::MarkSent(const std::string& id) {
  const auto* known = Find(id);
  if (known == nullptr || !known->unsent) return;
  auto entry = *known;
  entry.unsent = false;
  Wait(std::move(entry));
}

void History::Wait(HistoryEntry entry) {
  if (auto* waiting = FindEntry(waiting_, entry.id)) {
    *waiting = std::move(entry);
    return;
  }
  if (waiting_.size() == kMostWaiting) waiting_.pop_front();
  waiting_.push_back(std::move(entry));
}

const HistoryEntry* History::Find(const std::string& id) const {
  if (const auto* waiting = FindEntry(waiting_, id)) return waiting;
  for (const auto& [number, page] : pages_) {
    if (const auto* stored = FindEntry(page.entries, id)) return stored;
  }
  return nullptr;
}

std::vector<const HistoryEntry*> History::All() const {
  std::map<std::string_view, const HistoryEntry*> unlisted;
  for (const auto& entry : waiting_) unlisted[entry.id] = &entry;
  std::vector<const HistoryEntry*> all;
  for (const auto& [number, page] : pages_) {
    for (const auto& stored : page.entries) {
      const auto newer = unlisted.extract(stored.id);
      all.push_back(newer ? newer.mapped() : &stored);
    }
  }
  for (const auto& entry : waiting_) {
    if (unlisted.contains(entry.id)) all.push_back(&entry);
  }
  return all;
}

std::int64_t History::OpenPage() const {
  std::int64_t open = 1;
  for (const auto& [number, page] : pages_) {
    if (!page.foreign || number == open) open = page.full ? number + 1 : number;
  }
  return open;
}

std::int64_t History::NextPageToWrite() const {
  for (const auto& [number, page] : pages_) {
    if (FindEntry(page.entries, waiting_.front().id) != nullptr) return number;
  }
  return OpenPage();
}

std::optional<std::int64_t> History::PageToRemove() const {
  const auto ours = [](const auto& numbered) { return !numbered.second.foreign; };
  const auto count = static_cast<std::size_t>(std::ranges::count_if(pages_, ours));
  if (count + (pages_.contains(NextPageToWrite()) ? 0 : 1) <= HistoryPage::kMostPages)
    return std::nullopt;
  return std::ranges::find_if(pages_, ours)->first;
}

HistoryPage History::Filled(std::int64_t number) const {
  auto page = pages_.contains(number) ? pages_.at(number) : HistoryPage();
  const auto stored_elsewhere = [&](const HistoryEntry& entry) {
    return std::ranges::any_of(pages_ | std::views::values, [&](const HistoryPage& other) {
      return FindEntry(other.entries, entry.id) != nullptr;
    });
  };
  auto bytes = BytesOf(page);
  for (const auto& entry : waiting_) {
    auto* stored = FindEntry(page.entries, entry.id);
    const auto after = bytes + BytesOf(entry) - (stored == nullptr ? 0 : BytesOf(*stored));
    const bool fits = after <= HistoryPage::kMostBytes;
    if (stored != nullptr) {
      if (!fits) continue;
      *stored = entry;
    } else {
      if (page.full || number != OpenPage() || stored_elsewhere(entry)) continue;
      page.full = !fits;
      if (!fits) continue;
      page.entries.push_back(entry);
    }
    bytes = after;
  }
  return page;
}

}  // namespace swarmctl::state
