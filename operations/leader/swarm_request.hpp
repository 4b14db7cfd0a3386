#pragma once

#include <functional>

#include "cmd/operator/interrupts.hpp"
#include "stack/live/reading.hpp"
#include "state/request.hpp"

namespace swarmctl::cmd {

// One request that a command leaves in Swarm, from its making to its removal. While it exists,
// SIGINT, SIGTERM and SIGHUP make Await fail instead of ending the process.
class SwarmRequest {
 public:
  SwarmRequest(stack::BlockingEngine& engine, state::Request request);

  // Sends it if need be, and waits until it has been answered or `enough` holds. It outlasts a
  // change of leader. After a failure nothing is left that could start later, and the error says
  // what became of work that had been accepted.
  Result<state::Request> Await(const std::function<bool(const state::Request&)>& enough);

  // Leaves an accepted pass to the leader, who then removes the request.
  void Detach();

 private:
  Result<state::Request> Read();
  Result<void> Write(const state::Request& request);
  Result<void> Ask();
  Error GiveUp(const std::string& why, bool keep_pass);
  void Remove();

  stack::BlockingEngine& engine_;
  state::Request request_;  // As last read.
  state::OwnConfig config_;
  Interrupts interrupts_;
  bool sent_ = false;
  Time asked_at_;
  int unheard_ = 0;  // Times in a row that it has asked with no reply.
};

}  // namespace swarmctl::cmd
