#pragma once

#include <sys/types.h>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace swarmctl::clients {

// Runs a program from PATH, with no shell. `socket` becomes its standard input and output, and is
// closed here; standard error is ours. The caller waits for the process.
Result<pid_t> Spawn(std::vector<std::string> command, int socket);

struct Finished {
  bool succeeded = false;
  std::string output;  // At most 1 MiB.
};

// Gives the program a short input, and blocks until it ends: it may be asking for a passphrase.
Result<Finished> RunProgram(std::vector<std::string> command, std::string_view input);

}  // namespace swarmctl::clients
