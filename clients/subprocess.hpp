#pragma once

#include <sys/types.h>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace swarmctl::clients {

struct Child {
  pid_t pid = 0;    // The caller waits for it.
  int socket = -1;  // Joined to its standard input and output. The caller closes it.
};

// Runs a program from PATH, with no shell. It shares our standard error.
Result<Child> Spawn(std::vector<std::string> command);

struct Finished {
  bool succeeded = false;
  std::string output;  // At most 1 MiB.
};

// Gives the program a short input, and blocks until it ends: it may be asking for a passphrase.
Result<Finished> RunProgram(std::vector<std::string> command, std::string_view input);

}  // namespace swarmctl::clients
