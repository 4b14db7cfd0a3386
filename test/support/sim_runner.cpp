#include "test/support/sim_runner.hpp"

#include "clients/own_configs.hpp"
#include "planning/round/runner_steps.hpp"

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

template <class T>
std::vector<T> ListAll(const SimSwarm& swarm, const std::string& path,
                       Result<T> (*decode)(JsonView)) {
  const auto reply = ServeRead(swarm.State(), "", ApiRequest({.url = kSimEngineUrl + path}));
  const auto list = ParseJson(reply.body).value();
  std::vector<T> items;
  for (const auto item : JsonView(list).Items()) items.push_back(decode(item).value());
  return items;
}

void PutRecord(Rig& rig, const std::string& name, std::string_view label,
               const json::object& record) {
  rig.swarm.PutConfig(clients::WriteConfigCall({name}, label, record).body->as_object());
}

}  // namespace

state::Store ReadStore(const SimSwarm& swarm) {
  return {ListAll(swarm, "/nodes", state::DecodeNode),
          ListAll(swarm, "/services", state::DecodeService),
          ListAll(swarm, "/tasks", state::DecodeTask)};
}

std::optional<state::Round> ReadRound(const Rig& rig) {
  const auto configs = rig.Configs(state::kRoundLabel);
  return configs.empty() ? std::nullopt : DecodeRound(configs.front()).value();
}

void WriteRound(Rig& rig, const state::Round& round) {
  PutRecord(rig, std::string(state::kRoundConfig), state::kRoundLabel, EncodeRound(round));
}

void CancelRound(Rig& rig) {
  auto round = ReadRound(rig).value();
  round.cancelled = true;
  WriteRound(rig, round);
}

void PutRequest(Rig& rig, const std::string& name, const state::Request& request) {
  PutRecord(rig, std::string(state::kRequestConfigPrefix) + name, state::kRequestLabel,
            EncodeRequest(request));
}

SimRunner::SimRunner(Rig& rig, Command command, const planning::NodeSelection& selection,
                     state::Round settings)
    : rig_(rig), command_(std::move(command)) {
  settings.runner = "runner";
  const auto latest = ReadRound(rig);
  if (latest && latest->Open()) {
    settings = planning::Resumed(*latest, settings, ReadStore(rig.swarm));
  } else {
    settings.began = rig.loop.WallNow();
    settings.nodes = OrderNodes(ReadStore(rig.swarm), selection).value();
    if (latest) settings.turns = latest->turns;
  }
  WriteRound(rig, settings);
  began_ = ReadRound(rig)->began;
  Tick();
}

void SimRunner::Tick() {
  if (left_) return;
  rig_.loop.After(1s, scope_.Token(), [this] { Tick(); });
  if (rig_.swarm.State().leader.empty()) return;
  auto round = ReadRound(rig_).value();
  left_ = round.began != began_;
  if (left_) return;
  unheard_ = round.heard == round.asked ? 0 : unheard_ + 1;
  ++round.asked;
  for (const auto& [node, code] : std::exchange(exits_, {})) planning::NoteExit(round, node, code);
  const state::Store nodes(ListAll(rig_.swarm, "/nodes", state::DecodeNode), {}, {});
  if (const auto* leader = unheard_ >= 8 ? planning::GiveUpPausedLeader(round, nodes) : nullptr)
    rig_.swarm.SetAvailability(leader->id.text, "active");
  for (const auto& node : planning::ClaimNodes(round, nodes)) {
    const auto exit = command_(node.text);
    ++running_;
    rig_.loop.After(exit.after, scope_.Token(), [=, this] {
      --running_;
      exits_[node] = exit.code;
    });
  }
  left_ = running_ == 0 && (!round.Open() || round.cancelled || !round.stopped.empty());
  if (left_) round.runner.clear();
  round.reported = !round.Open();
  WriteRound(rig_, round);
}

TurnTaker::TurnTaker(Rig& rig, const std::string& node, std::function<void()> reboot)
    : rig_(rig), caller_(rig.CallerAt(node)), reboot_(std::move(reboot)) {
  Ask();
}

void TurnTaker::Ask() {
  const auto again = [this](Duration after) {
    rig_.loop.After(after, scope_.Reset(), [this] { Ask(); });
  };
  const auto call = call_.Reset();
  const auto leader = std::ranges::find_if(rig_.instances, &Instance::Leads);
  if (leader == rig_.instances.end()) return again(2s);
  again(20s);  // In case the controller dies before it answers.
  leader->Controller().AskForTurn(caller_, call, [=, this](const auto& answer) {
    const auto* refused = std::get_if<reconcilers::Refused>(&answer);
    if (refused != nullptr ? refused->why == reconcilers::Refusal::kUnavailable
                           : !std::get<reconcilers::TurnReport>(answer).reboot)
      return again(2s);
    scope_.Reset();
    rebooted = refused == nullptr;
    if (rebooted) return reboot_();
    refusal = *refused;
  });
}

}  // namespace swarmctl::test
