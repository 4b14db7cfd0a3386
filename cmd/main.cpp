#include <malloc.h>

#include "cmd/command_line.hpp"
#include "cmd/terminal.hpp"

int main(int argc, char** argv) {
  // With a heap for each thread, each would keep as much as the largest plan that it has made.
  mallopt(M_ARENA_MAX, 1);
  // Freeing a large cluster's objects is quicker without glibc's lists of small blocks.
  mallopt(M_MXFAST, 0);
  try {
    return swarmctl::cmd::RunCommandLine({argv, argv + argc});
  } catch (const std::exception& error) {
    return swarmctl::cmd::Fail({error.what()});
  }
}
