#include "cmd/command_line.hpp"
#include "cmd/terminal.hpp"

int main(int argc, char** argv) {
  try {
    return swarmctl::cmd::RunCommandLine({argv, argv + argc});
  } catch (const std::exception& error) {
    return swarmctl::cmd::Fail({error.what()});
  }
}
