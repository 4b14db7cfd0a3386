#pragma once

#include <sys/types.h>
#include <map>
#include <optional>
#include <string>

#include "base/result.hpp"

namespace swarmctl::clients {

// An operator's command, running under /bin/sh. It reads /dev/null and writes to our standard
// error, and is left running if this is destroyed first. It has a session of its own, so Ctrl-C on
// our terminal does not reach it, and all that it starts can be found.
class ShellCommand {
 public:
  // `variables` are added to our own environment.
  static Result<ShellCommand> Start(std::string command,
                                    const std::map<std::string, std::string>& variables);

  // Nothing while it runs. As in a shell, a signal gives 128 and its number.
  std::optional<int> ExitCode();
  // These are of the shell and of all that it started, even once the shell has exited.
  bool AnyProcessLeft() const;
  void Signal(int signal) const;

 private:
  explicit ShellCommand(pid_t pid) : pid_(pid) {}

  pid_t pid_;
  std::optional<int> exit_code_;
};

}  // namespace swarmctl::clients
