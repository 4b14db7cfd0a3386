#include "state/pacing.hpp"

#include "state/timestamps.hpp"

namespace swarmctl::state {

json::object EncodePacing(const Pacing& pacing) {
  json::array moves;
  for (const auto& move : pacing.moves) {
    moves.push_back(json::object{{"time", FormatTimestamp(move.time)},
                                 {"service", move.service.text},
                                 {"from", move.from.text},
                                 {"counted", move.counted},
                                 {"one_way", move.one_way}});
  }
  json::object uneven;
  for (const auto& [node, since] : pacing.uneven_since) uneven[node.text] = FormatTimestamp(since);
  json::object record{
      {"paused", pacing.paused}, {"moves", std::move(moves)}, {"uneven_since", std::move(uneven)}};
  if (pacing.paused_until) record["paused_until"] = FormatTimestamp(*pacing.paused_until);
  return record;
}

Result<Pacing> DecodePacing(const OwnConfig& config) {
  if (!config.unreadable.empty()) return Error{config.unreadable, ErrorKind::kInvalid};
  const JsonView record(config.record);
  Pacing pacing{record["paused"].Flag(), ParseTimestamp(record["paused_until"].Text())};
  for (const auto move : record["moves"].Items()) {
    pacing.moves.push_back({TimeOf(move["time"]),
                            {move["service"].String()},
                            {move["from"].String()},
                            move["counted"].Flag(),
                            move["one_way"].Flag()});
  }
  for (const auto& node : record["uneven_since"].Object())
    pacing.uneven_since[NodeId{node.key()}] = TimeOf(JsonView(node.value()));
  return pacing;
}

}  // namespace swarmctl::state
