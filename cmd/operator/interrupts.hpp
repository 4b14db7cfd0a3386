#pragma once

namespace swarmctl::cmd {

// While one exists, SIGINT, SIGTERM and SIGHUP are only noted, so that a command can leave Swarm in
// order. A second signal ends the process, in case the Engine hangs.
class Interrupts {
 public:
  Interrupts();
  Interrupts(const Interrupts&) = delete;
  Interrupts& operator=(const Interrupts&) = delete;
  ~Interrupts();

  static bool Any();
};

}  // namespace swarmctl::cmd
