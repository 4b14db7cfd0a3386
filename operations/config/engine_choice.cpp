#include "operations/config/engine_choice.hpp"

#include <CLI/CLI.hpp>

namespace swarmctl::cmd {

Environment EngineChoice::Apply(Environment environment) const {
  if (Given()) {
    environment["DOCKER_HOST"] = host;
    environment["DOCKER_CONTEXT"] = context;
  }
  return environment;
}

void AddEngineOptions(CLI::App& command, EngineChoice& choice) {
  auto* host = command.add_option("-H,--host", choice.host, "In place of DOCKER_HOST");
  command.add_option("--context", choice.context, "The Docker context to use")->excludes(host);
}

}  // namespace swarmctl::cmd
