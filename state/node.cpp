#include "state/node.hpp"

#include <fmt/core.h>

#include "state/address.hpp"
#include "state/timestamps.hpp"

namespace swarmctl::state {
namespace {

// An availability that we do not know must not receive tasks.
Availability DecodeAvailability(std::string_view text) {
  if (text == "active") return Availability::kActive;
  return text == "drain" ? Availability::kDrain : Availability::kPause;
}

NodeState DecodeNodeState(std::string_view text) {
  if (text == "ready") return NodeState::kReady;
  return text == "down" ? NodeState::kDown : NodeState::kUnknown;
}

std::map<ServiceId, std::int64_t> DecodeTaskCounts(JsonView fields) {
  std::map<ServiceId, std::int64_t> counts;
  for (const auto& service : fields.Object())
    counts[ServiceId{service.key()}] = JsonView(service.value()).Integer();
  return counts;
}

json::object EncodeTaskCounts(const std::map<ServiceId, std::int64_t>& counts) {
  json::object fields;
  for (const auto& [service, count] : counts) fields[service.text] = count;
  return fields;
}

DrainRecord DecodeDrain(JsonView record) {
  DrainRecord drain{.deadline = TimeOf(record["deadline"]),
                    .was = DecodeAvailability(record["was"].Text()),
                    .by_itself = record["by_itself"].Flag(),
                    .wanted = DecodeTaskCounts(record["wanted"]),
                    .tasks = record["tasks"].Integer(),
                    .waits = record["waits"].Flag(),
                    .unready = DecodeTaskCounts(record["unready"])};
  if (const auto timeout = ParseDuration(record["timeout"].Text());
      timeout && *timeout > Duration())
    drain.timeout = *timeout;
  if (const auto choice = ParseLocalData(record["local_data"].Text()))
    drain.local_data.choice = *choice;
  const auto by_node = record["local_data_by_node"];
  drain.local_data.by_node = by_node ? by_node.Flag() : drain.by_itself;
  drain.began = ParseTimestamp(record["began"].Text());
  return drain;
}

json::object EncodeDrain(const DrainRecord& drain) {
  json::object fields{{"deadline", FormatTimestamp(drain.deadline)},
                      {"was", Name(drain.was)},
                      {"by_itself", drain.by_itself},
                      {"tasks", drain.tasks},
                      {"wanted", EncodeTaskCounts(drain.wanted)}};
  if (drain.timeout) fields["timeout"] = FormatDuration(*drain.timeout);
  if (drain.local_data.choice) fields["local_data"] = Name(*drain.local_data.choice);
  if (drain.local_data.by_node != drain.by_itself)
    fields["local_data_by_node"] = drain.local_data.by_node;
  if (drain.waits) fields["waits"] = true;
  if (!drain.unready.empty()) fields["unready"] = EncodeTaskCounts(drain.unready);
  if (drain.began) fields["began"] = FormatTimestamp(*drain.began);
  return fields;
}

DownRecord DecodeDown(JsonView record) {
  DownRecord down{TimeOf(record["since"])};
  for (auto& service : record["data"].Strings()) down.data.insert({std::move(service)});
  return down;
}

json::object EncodeDown(const DownRecord& down) {
  json::array data;
  for (const auto& service : down.data) data.emplace_back(service.text);
  return {{"since", FormatTimestamp(down.since)}, {"data", std::move(data)}};
}

void DecodeRecords(JsonView labels, Node& node) {
  const auto open = [&](std::string_view name) -> std::optional<json::object> {
    if (!labels[name]) return std::nullopt;
    auto record = OpenRecord(name, labels[name].Text());
    if (record) return std::move(*record);
    node.unreadable = record.error().message;
    return std::nullopt;
  };
  if (const auto drain = open(kDrainLabel)) node.records.drain = DecodeDrain(JsonView(*drain));
  if (const auto drained = open(kDrainedLabel)) {
    node.records.drained_from = DecodeAvailability(JsonView(*drained)["was"].Text());
  }
  node.records.held = open(kHoldLabel).has_value();
  node.records.pending = open(kPendingLabel).has_value();
  node.records.retired = open(kRetiredLabel).has_value();
  if (const auto down = open(kDownLabel)) node.records.down = DecodeDown(JsonView(*down));
  if (const auto round = open(kRoundLabel)) {
    node.records.round = {DecodeAvailability(JsonView(*round)["was"].Text()),
                          JsonView(*round)["force"].Flag()};
  }
}

}  // namespace

std::string_view Name(Role role) { return role == Role::kManager ? "manager" : "worker"; }

std::string_view Name(Availability availability) {
  if (availability == Availability::kActive) return "active";
  return availability == Availability::kDrain ? "drain" : "pause";
}

std::string_view Name(NodeState state) {
  if (state == NodeState::kReady) return "ready";
  return state == NodeState::kDown ? "down" : "unknown";
}

Result<Node> DecodeNode(JsonView node) {
  const auto spec = node["Spec"];
  const auto description = node["Description"];
  const auto manager = node["ManagerStatus"];
  if (node["ID"].Text().empty() || !spec) return Error{"a node has no ID or no spec"};

  Node decoded{
      .id = {node["ID"].String()},
      .version = node["Version"]["Index"].Integer(),
      .created = TimeOf(node["CreatedAt"]),
      .updated = TimeOf(node["UpdatedAt"]),
      .hostname = description["Hostname"].String(),
      .address = CanonicalAddress(node["Status"]["Addr"].Text()),
      .role = spec["Role"].Text() == "manager" || manager ? Role::kManager : Role::kWorker,
      .leader = manager["Leader"].Flag(),
      .availability = DecodeAvailability(spec["Availability"].Text()),
      .state = DecodeNodeState(node["Status"]["State"].Text()),
      .capacity = DecodeResources(description["Resources"]),
      .os = description["Platform"]["OS"].String(),
      .architecture = description["Platform"]["Architecture"].String(),
      .engine_version = description["Engine"]["EngineVersion"].String(),
      .labels = spec["Labels"].StringMap(),
      .engine_labels = description["Engine"]["Labels"].StringMap(),
      .opted_out = ReadFlagLabel(spec["Labels"], kRebalanceLabel) == false,
      .reachable = manager["Reachability"].Text() == "reachable",
      .turns_revoked = ReadFlagLabel(spec["Labels"], kTurnsLabel) == false,
  };
  if (decoded.hostname.empty()) decoded.hostname = decoded.id.text;
  if (decoded.address.empty()) {
    decoded.address = CanonicalAddress(WithoutPort(manager["Addr"].Text()));
  }
  for (const auto plugin : description["Engine"]["Plugins"].Items()) {
    decoded.plugins.insert(fmt::format("{}/{}", plugin["Type"].Text(), plugin["Name"].Text()));
  }
  DecodeRecords(spec["Labels"], decoded);
  return decoded;
}

Labels OperatorsLabels(const Node& node) {
  auto labels = node.labels;
  for (const auto ours : kNodeRecordLabels) labels.erase(std::string(ours));
  return labels;
}

void EncodeNodeSpec(Availability availability, const NodeRecords& records, json::object& spec) {
  const auto put = [&](std::string_view name, bool wanted, const json::object& fields) {
    const auto standing = JsonView(spec)["Labels"][name];
    if (standing && !OpenRecord(name, standing.Text())) return;
    if (wanted) {
      SetLabel(spec, name, SealRecord(fields));
    } else {
      EraseLabel(spec, name);
    }
  };
  spec["Availability"] = Name(availability);
  put(kDrainLabel, records.drain.has_value(), EncodeDrain(records.drain.value_or(DrainRecord())));
  put(kDrainedLabel, records.drained_from.has_value(),
      {{"was", Name(records.drained_from.value_or(Availability::kActive))}});
  put(kHoldLabel, records.held, {});
  put(kPendingLabel, records.pending, {});
  put(kRetiredLabel, records.retired, {});
  put(kDownLabel, records.down.has_value(), EncodeDown(records.down.value_or(DownRecord())));
  const auto round = records.round.value_or(RoundMark());
  put(kRoundLabel, records.round.has_value(), {{"was", Name(round.was)}, {"force", round.force}});
}

}  // namespace swarmctl::state
