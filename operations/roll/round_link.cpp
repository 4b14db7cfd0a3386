#include "operations/roll/round_link.hpp"

#include "clients/own_configs.hpp"

namespace swarmctl::cmd {

Result<std::optional<state::Round>> RoundLink::Read() {
  auto config = clients::ConfigFrom(engine_.Call(clients::ReadConfigCall(state::kRoundConfig)),
                                    state::kRoundConfig, state::kRoundLabel);
  if (!config) return config.error();
  config_ = std::move(*config);
  return DecodeRound(config_);
}

Result<void> RoundLink::Write(const state::Round& round) {
  return WithoutValue(
      engine_.Call(clients::WriteConfigCall(config_, state::kRoundLabel, EncodeRound(round))));
}

Result<state::Store> RoundLink::ListNodes() {
  const auto listed = engine_.Call({.path = "/nodes"});
  if (!listed) return listed.error();
  state::Store store;
  for (const auto item : JsonView(*listed).Items()) {
    auto node = state::DecodeNode(item);
    if (!node) return node.error();
    store.Put(std::make_shared<const state::Node>(std::move(*node)));
  }
  return store;
}

Result<void> RoundLink::Activate(const state::NodeId& node) {
  const auto path = "/nodes/" + clients::PercentEncode(node.text);
  const auto read = engine_.Call({.path = path});
  if (!read) return read.error();
  auto spec = JsonView(*read)["Spec"].Object();
  spec["Availability"] = Name(state::Availability::kActive);
  return WithoutValue(engine_.Call(
      {.method = "POST",
       .path = path + "/update",
       .query = {{"version", std::to_string(JsonView(*read)["Version"]["Index"].Integer())}},
       .body = std::move(spec)}));
}

}  // namespace swarmctl::cmd
