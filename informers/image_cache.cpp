#include "informers/image_cache.hpp"

#include <algorithm>

namespace swarmctl::informers {
namespace {

// An event tells of a new image at once. This is for the event that was dropped.
constexpr Duration kImageAnswerLasts = std::chrono::hours(1);
constexpr Duration kImageRetryDelay = std::chrono::seconds(20);
constexpr Duration kImageTimeout = std::chrono::seconds(5);
// A manager has few of a large cluster's images. Above this many names, one list of those that it
// has is cheaper than a request for each.
constexpr std::size_t kMostImagesAskedBlindly = 16;

// "redis" for "docker.io/library/redis:7@sha256:...": the part that every spelling shares.
std::string_view LastPartOfRepository(std::string_view name) {
  name = name.substr(0, name.find('@'));
  name.remove_prefix(name.rfind('/') + 1);
  return name.substr(0, name.find(':'));
}

// False only if no image in `listed` can be the one that `name` means.
auto MayBeAmong(JsonView listed) {
  std::set<std::string, std::less<>> parts{"sha256"};
  std::vector<std::string> ids;
  for (const auto image : listed.Items()) {
    for (const auto* key : {"RepoTags", "RepoDigests"}) {
      for (const auto& name : image[key].Strings()) parts.emplace(LastPartOfRepository(name));
    }
    ids.push_back(image["Id"].String());
  }
  return [parts = std::move(parts), ids = std::move(ids)](std::string_view name) {
    const auto as_id = std::string("sha256:").append(name);
    return parts.contains(LastPartOfRepository(name)) ||
           std::ranges::any_of(ids, [&](const std::string& id) { return id.starts_with(as_id); });
  };
}

}  // namespace

struct ImageCache::Inquiry {
  std::vector<std::string> names;
  std::stop_token stop;
  std::function<void()> then;
  int expiries = 0;  // The cache's count when it began.
  state::Images found;
  std::vector<std::string_view> left;
  std::set<std::string_view> failed;  // These are asked about again soon.
};

void ImageCache::Learn(const ImageNames& names, std::stop_token stop, std::function<void()> then) {
  std::vector<std::string> fresh;
  std::ranges::copy_if(names, std::back_inserter(fresh),
                       [&](const std::string& name) { return !ask_again_.contains(name); });
  Ask(std::move(fresh), std::move(stop), std::move(then));
}

void ImageCache::Refresh(const ImageNames& in_use, std::stop_token stop,
                         std::function<void()> then) {
  const auto unused = [&](const auto& entry) { return !in_use.contains(entry.first); };
  if (std::erase_if(ask_again_, unused) > 0) {
    auto kept = std::make_shared<state::Images>(*known_);
    std::erase_if(*kept, unused);
    known_ = std::move(kept);
  }
  std::vector<std::string> due;
  std::ranges::copy_if(in_use, std::back_inserter(due), [&](const std::string& name) {
    // What a digest names never changes.
    if (known_->contains(name) && name.find('@') != std::string::npos) return false;
    const auto asked = ask_again_.find(name);
    return asked == ask_again_.end() || asked->second <= loop_.Now();
  });
  Ask(std::move(due), std::move(stop), std::move(then));
}

void ImageCache::Expire() {
  ++expiries_;
  for (auto& [name, when] : ask_again_) when = loop_.Now();
}

void ImageCache::Ask(std::vector<std::string> names, std::stop_token stop,
                     std::function<void()> then) {
  std::erase(names, "");
  if (names.empty()) return then();
  const auto inquiry = std::make_shared<Inquiry>(
      Inquiry{std::move(names), std::move(stop), std::move(then), expiries_});
  inquiry->left.assign(inquiry->names.begin(), inquiry->names.end());
  if (inquiry->left.size() <= kMostImagesAskedBlindly) return AskNext(inquiry);
  engine_.Call({.path = "/images/json", .timeout = kImageTimeout}, inquiry->stop,
               [this, inquiry](const Result<json::value>& listed) {
                 if (listed)
                   std::erase_if(inquiry->left, std::not_fn(MayBeAmong(JsonView(*listed))));
                 AskNext(inquiry);
               });
}

void ImageCache::AskNext(const std::shared_ptr<Inquiry>& inquiry) {
  if (inquiry->left.empty()) return Finish(*inquiry);
  const auto path = "/images/" + clients::PercentEncode(inquiry->left.back()) + "/json";
  engine_.Call({.path = path, .timeout = kImageTimeout}, inquiry->stop,
               [this, inquiry](const Result<json::value>& reply) {
                 const auto name = inquiry->left.back();
                 inquiry->left.pop_back();
                 if (reply) {
                   inquiry->found[std::string(name)] = state::DecodeImageFacts(JsonView(*reply));
                   return AskNext(inquiry);
                 }
                 const auto kind = reply.error().kind;
                 if (kind != ErrorKind::kNotFound && kind != ErrorKind::kInvalid)
                   inquiry->failed.insert(name);
                 // An image store that hangs must not hold up the reader once for every name.
                 if (kind == ErrorKind::kTimeout || kind == ErrorKind::kUnreachable) {
                   for (const auto& rest : std::exchange(inquiry->left, {}))
                     inquiry->failed.insert(rest);
                 }
                 AskNext(inquiry);
               });
}

// An image that has left this Engine still runs on other nodes, so what it declared is kept.
void ImageCache::Finish(Inquiry& inquiry) {
  const bool overtaken = inquiry.expiries != expiries_;
  const auto now = loop_.Now();
  for (const auto& name : inquiry.names) {
    const auto lasts = inquiry.failed.contains(name) ? kImageRetryDelay : kImageAnswerLasts;
    ask_again_.insert_or_assign(ask_again_.end(), name, now + (overtaken ? Duration() : lasts));
  }
  inquiry.found.insert(known_->begin(), known_->end());
  if (inquiry.found != *known_) known_ = std::make_shared<state::Images>(std::move(inquiry.found));
  inquiry.then();
}

}  // namespace swarmctl::informers
