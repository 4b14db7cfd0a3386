#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "clients/engine.hpp"
#include "state/image.hpp"

namespace swarmctl::informers {

using ImageNames = std::set<std::string>;

// What the services' images declare, as far as our own Engine has them. Nothing is pulled. An image
// that cannot be read counts as unseen, and fails no list. It must outlive its calls.
class ImageCache {
 public:
  ImageCache(Loop& loop, clients::Engine& engine) : loop_(loop), engine_(engine) {}

  // A new object after each change, so another thread can read it.
  const std::shared_ptr<const state::Images>& Known() const { return known_; }

  // These two call `then` at once if there is nothing to ask.
  // Asks about the names that are new.
  void Learn(const ImageNames& names, std::stop_token stop, std::function<void()> then);
  // Also asks again where an answer is old, and forgets the images that are not `in_use`.
  void Refresh(const ImageNames& in_use, std::stop_token stop, std::function<void()> then);

  // The Engine has gained an image, so the next Refresh asks again.
  void Expire();
  bool HasUnseen() const { return known_->size() < ask_again_.size(); }

 private:
  struct Inquiry;

  void Ask(std::vector<std::string> names, std::stop_token stop, std::function<void()> then);
  void AskNext(const std::shared_ptr<Inquiry>& inquiry);
  void Finish(Inquiry& inquiry);

  Loop& loop_;
  clients::Engine& engine_;
  std::shared_ptr<const state::Images> known_ = std::make_shared<state::Images>();
  std::map<std::string, Time> ask_again_;  // Every name that has been asked about.
  int expiries_ = 0;
};

}  // namespace swarmctl::informers
