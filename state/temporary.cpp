#include "state/temporary.hpp"

#include "state/labels.hpp"

namespace swarmctl::state {

bool IsTemporary(JsonView spec) {
  const auto labels = spec["Labels"];
  return labels[kTemporaryLabel] && !labels["com.docker.stack.namespace"] &&
         spec["Name"].Text().starts_with(kTemporaryPrefix);
}

}  // namespace swarmctl::state
