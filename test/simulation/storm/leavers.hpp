#pragma once

#include <list>

#include "test/simulation/storm/referee.hpp"

namespace swarmctl::test {

// Workers' shutdown hooks and operators, each of which tries every manager in turn until one takes
// its request.
class Leavers {
 public:
  // `on_answer` is given the node's ID, and its address.
  using OnAnswer = std::function<void(const std::string&, const reconcilers::Caller&)>;

  Leavers(Rig& rig, Referee& referee, OnAnswer on_answer)
      : rig_(rig), referee_(referee), on_answer_(std::move(on_answer)) {}

  // `on_answer` follows an operator's drain only if it succeeds.
  void Add(const std::string& node, bool by_operator = false);
  bool Empty() const { return leavers_.empty(); }

 private:
  struct Leaver {
    std::string node;
    reconcilers::Caller caller;
    bool by_operator = false;
    std::size_t tries = 0;
    Instance* asked = nullptr;
    std::int64_t life = 0;
    Time since;
    PendingDrain drain;
  };

  void Ask(std::list<Leaver>::iterator leaver);
  void Leave(std::list<Leaver>::iterator leaver);

  Rig& rig_;
  Referee& referee_;
  OnAnswer on_answer_;
  std::list<Leaver> leavers_;
  Scope scope_;
};

}  // namespace swarmctl::test
