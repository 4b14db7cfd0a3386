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

class TimedCommand final : public operations::NodeCommand {
 public:
  TimedCommand(const Loop& loop, SimRunner::Exit exit)
      : loop_(loop), ends_(loop.Now() + exit.after), code_(exit.code) {}

  std::optional<int> ExitCode() override {
    return loop_.Now() >= ends_ ? std::optional(code_) : std::nullopt;
  }
  bool AnyProcessLeft() const override { return false; }
  void Signal(int /*signal*/) const override { ends_ = loop_.Now(); }

 private:
  const Loop& loop_;
  mutable Time ends_;
  int code_;
};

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

SimRunner::SimRunner(Rig& rig, const Command& command, const planning::NodeSelection& selection,
                     const state::Round& settings)
    : console(rig),
      process(rig.loop, rig.swarm, "m1", 1, [=, this, &rig](clients::BlockingEngine& engine) {
        const auto start = [&](const state::Node& node) {
          return std::unique_ptr<operations::NodeCommand>(
              std::make_unique<TimedCommand>(rig.loop, command(node.id.text)));
        };
        rolled = Roll(
            engine,
            {.selection = selection,
             .settings = settings,
             .runner = {.start = start, .show = [this](const auto& /*round*/) { begun = true; }},
             .show_plan = [](const auto& /*plan*/) {}},
            console);
        if (!rolled.result) console.Complain(rolled.result.error().message);
      }) {}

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
