#include "reconcilers/report/webhook.hpp"

#include <fmt/core.h>
#include <algorithm>

#include "base/backoff.hpp"
#include "base/text.hpp"

namespace swarmctl::reconcilers {
namespace {

// Slack takes one message a second.
constexpr Duration kBetweenPosts = std::chrono::seconds(1);
constexpr Duration kLongestPostBackoff = std::chrono::minutes(5);
constexpr Duration kOldestPost = std::chrono::hours(24);

// Slack reads <...> as a link or a mention even in code. Other chats read @name as a mention, which
// a space of no width after the @ prevents.
std::string AsCode(std::string_view text) {
  std::string code = "`";
  for (const char character : Printable(text)) {
    switch (character) {
      case '&':
        code += "&amp;";
        break;
      case '<':
        code += "&lt;";
        break;
      case '>':
        code += "&gt;";
        break;
      case '`':
        code += '\'';
        break;
      case '@':
        code += "@\u200b";
        break;
      default:
        code += character;
    }
  }
  return code + "`";
}

// The server objects to this message, so it must not keep the later ones waiting.
bool RefusedForGood(int status) { return status == 400 || status == 413 || status == 422; }

}  // namespace

json::object WebhookBody(const state::HistoryEntry& entry) {
  auto body = ToJson(entry);
  body["text"] = "swarmctl: " + AsCode(entry.message);
  return body;
}

Webhook::Webhook(Loop& loop, WebhookOptions options, HistoryWriter& history,
                 Instruments& instruments, telemetry::Log log)
    : loop_(loop),
      options_(std::move(options)),
      history_(history),
      instruments_(instruments),
      log_(std::move(log)) {}

void Webhook::Wake() {
  if (options_.url.empty() || std::exchange(busy_, true)) return;
  loop_.After({}, scope_.Token(), [this] { SendNext(); });
}

void Webhook::SendNext() {
  const auto all = history_.History().All();
  const auto next = std::ranges::find_if(all, [&](const state::HistoryEntry* entry) {
    return entry->unsent && loop_.WallNow() < entry->time + kOldestPost;
  });
  busy_ = next != all.end();
  if (!busy_) return;
  options_.transport->Send({.method = "POST",
                            .url = options_.url,
                            .headers = {{"Content-Type", "application/json"}},
                            .body = ToJsonText(WebhookBody(**next)),
                            .most_bytes = 1UL << 20U},
                           scope_.Token(), std::bind_front(&Webhook::Answered, this, **next));
}

void Webhook::Answered(const state::HistoryEntry& entry,
                       const Result<clients::HttpResponse>& response) {
  const bool sent = response && response->Ok();
  const bool done = sent || (response && RefusedForGood(response->status));
  failures_ = done ? 0 : failures_ + 1;
  const auto delay = Backoff(failures_, kBetweenPosts, kLongestPostBackoff);
  instruments_.WebhookPosts(sent ? "success" : "failure").Increment();
  if (!sent) {
    log_.Warn("webhook failed", {{"event", entry.id},
                                 {"error", response ? fmt::format("status {}", response->status)
                                                    : response.error().message},
                                 {"retry_in", done ? "never" : FormatDuration(delay)}});
  }
  if (done) history_.MarkSent(entry.id);
  loop_.After(delay, scope_.Token(), [this] { SendNext(); });
}

}  // namespace swarmctl::reconcilers
