#include "state/own_config.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "state/labels.hpp"
#include "state/timestamps.hpp"

namespace swarmctl::state {

OwnConfig DecodeOwnConfig(JsonView config, std::string_view label) {
  OwnConfig own{.name = config["Spec"]["Name"].String(),
                .version = config["Version"]["Index"].Integer(),
                .created = TimeOf(config["CreatedAt"]),
                .updated = TimeOf(config["UpdatedAt"])};
  const auto labels = config["Spec"]["Labels"];
  auto record = OpenRecord(label, labels[label].Text());
  if (const auto stack = labels["com.docker.stack.namespace"]) {
    own.unreadable =
        fmt::format("the config {} belongs to the stack {}", Quote(own.name), Quote(stack.Text()));
  } else if (!labels[label]) {
    own.unreadable = fmt::format("the config {} is not swarmctl's", Quote(own.name));
  } else if (!record) {
    own.unreadable = fmt::format("in the config {}, {}", Quote(own.name), record.error().message);
  } else {
    own.record = std::move(*record);
    own.record.erase("v");
  }
  return own;
}

}  // namespace swarmctl::state
