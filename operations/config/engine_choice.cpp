#include "operations/config/engine_choice.hpp"

namespace swarmctl::operations {

Environment EngineChoice::Apply(Environment environment) const {
  if (Given()) {
    environment["DOCKER_HOST"] = host;
    environment["DOCKER_CONTEXT"] = context;
  }
  return environment;
}

}  // namespace swarmctl::operations
