#pragma once

#include <map>
#include <string>

#include "test/stack_storm/stack_run.hpp"

namespace swarmctl::test {

// What one service runs.
struct Running {
  std::string image;          // Without a digest.
  std::int64_t replicas = 1;  // Zero for a global service.
  std::string page;           // The data of its config, if it has one.
  std::string password;       // The data of its secret, if it has one.

  bool operator==(const Running&) const = default;
};

// By the service's name in the stack file.
using Release = std::map<std::string, Running>;

std::string Describe(const Release& release);
// Some service of it can never stay up.
bool IsBroken(const Release& release);

// What the stack file says besides, which is the same in every release. The service `db` has a
// volume, and `web` the config and the secret.
struct StackStyle {
  bool start_first = false;
  bool rolls_back = false;  // Swarm itself undoes an update that fails.
  bool keeps = false;       // The label that pins `db` for good.
  bool web_waits = false;   // For `db`.
};

Invocation ApplyOf(const Release& release, const StackStyle& style = {});

// These go by the Swarm's own truth, and share no code with the commands.
Running RunningIn(const ClusterState& swarm, const Revision& spec);
Release ReleaseInSpecs(const ClusterState& swarm);

}  // namespace swarmctl::test
