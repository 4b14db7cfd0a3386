#include "test/simulation/storm/faults.hpp"

#include <algorithm>
#include <array>

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

struct RequestFault {
  const char* name;
  Mishap mishap;
  int percent_of_reads;
  int percent_of_writes;
};

constexpr std::array<RequestFault, 6> kRequestFaults{{
    {"errors", Mishap::kError, 3, 10},
    {"hangs", Mishap::kHang, 1, 4},
    {"lost replies to writes", Mishap::kLoseReply, 0, 15},
    {"late requests", Mishap::kSlowSend, 1, 8},
    {"late replies", Mishap::kSlowReply, 2, 8},
    {"version conflicts", Mishap::kConflict, 0, 25},
}};
constexpr const char* kCrashes = "crashes";
constexpr const char* kDroppedEvents = "dropped events";
constexpr const char* kFailingTasks = "failing replacements";
constexpr const char* kRemovalsInReads = "removals in the middle of a read";
constexpr const char* kTwoLeaders = "writes while two instances lead";

template <void (Owners::*Act)(const std::string&)>
bool OwnerDoes(Owners& owners, const SimService& service) {
  (owners.*Act)(service.id);
  return true;
}

}  // namespace

const std::vector<Faults::Strike>& Faults::Strikes() {
  using Service = const SimService&;
  static const std::vector<Strike> strikes{
      {kCrashes, [](Faults& f, Service) { return f.Crash(f.rig_.Leader()); }},
      {"shutdowns", [](Faults& f, Service) { return f.Shutdown(); }},
      {"failovers", [](Faults& f, Service) { return f.Failover(false); }},
      {"unnoticed failovers", [](Faults& f, Service) { return f.Failover(true); }},
      {"stale reads",
       [](Faults& f, Service) {
         f.FreezeView(f.random_.Span(100ms, 4s));
         return true;
       }},
      {"node deaths", [](Faults& f, Service s) { return f.KillNode(s); }},
      {"task crashes", [](Faults& f, Service s) { return f.CrashTask(s); }},
      {"clock jumps", [](Faults& f, Service) { return f.JumpClock(); }},
      {"node edits", [](Faults& f, Service) { return f.LabelNode(); }},
      {"deploys", [](Faults& f, Service s) { return OwnerDoes<&Owners::Deploy>(f.owners_, s); }},
      {"scales", [](Faults& f, Service s) { return OwnerDoes<&Owners::Scale>(f.owners_, s); }},
      {"spec edits", [](Faults& f, Service s) { return OwnerDoes<&Owners::Tweak>(f.owners_, s); }},
      {"whole-spec deploys",
       [](Faults& f, Service s) { return OwnerDoes<&Owners::Overwrite>(f.owners_, s); }},
      {"rollbacks", [](Faults& f, Service s) { return f.owners_.Rollback(s.id); }},
      {"new credentials",
       [](Faults& f, Service s) { return OwnerDoes<&Owners::RotateCredential>(f.owners_, s); }},
      {"deletions", [](Faults& f, Service s) { return OwnerDoes<&Owners::Replace>(f.owners_, s); }},
  };
  return strikes;
}

std::vector<std::string> Faults::Names() {
  std::vector<std::string> names{kDroppedEvents, kFailingTasks, kRemovalsInReads, kTwoLeaders};
  for (const auto& fault : kRequestFaults) names.emplace_back(fault.name);
  for (const auto& strike : Strikes()) names.emplace_back(strike.name);
  return names;
}

Faults::Faults(Rig& rig, Random& random, Owners& owners, Referee& referee, Findings& findings)
    : rig_(rig), random_(random), owners_(owners), referee_(referee), findings_(findings) {
  const std::array shares{0, 8, 8, 15, 15, 30, 60};
  const auto share = random.Pick(shares);
  for (auto& name : Names()) {
    if (random.Percent(share)) enabled_.insert(std::move(name));
  }
  ambush_percent_ = random.Between(5, 30);
  rig.swarm.SetConduct([this](auto& /*service*/, auto& task) { return ConductOf(task); });
  for (auto& instance : rig.instances) {
    instance.transport.on_send = [&](const ApiRequest& request) {
      const auto mishap = OnRequest(instance, request);
      if (mishap != Mishap::kNone) referee_.FaultLog().NoteMishap(instance, request, mishap);
      return mishap;
    };
    instance.transport.drop_event = [&] {
      const bool dropped = Fires(kDroppedEvents, 70);
      if (dropped) referee_.FaultLog().NoteDroppedEvent(instance);
      return dropped;
    };
  }
}

void Faults::SpareTheSwarm() {
  std::set<std::string> ours{kCrashes, kDroppedEvents, "shutdowns", "stale reads", "clock jumps"};
  for (const auto& fault : kRequestFaults) ours.emplace(fault.name);
  std::erase_if(enabled_, [&](const std::string& name) { return !ours.contains(name); });
}

void Faults::Begin() {
  calm_ = false;
  Tick();
}

void Faults::Count(const std::string& name) {
  rig_.Trace("FAULT: " + name);
  ++findings_.counts["fault: " + name];
}

bool Faults::Fires(const std::string& name, int percent) {
  if (calm_ || !enabled_.contains(name) || !random_.Percent(percent)) return false;
  Count(name);
  return true;
}

void Faults::Later(Duration least, Duration most, std::function<void()> then) {
  rig_.loop.After(random_.Span(least, most), scope_.Token(), std::move(then));
}

void Faults::Tick() {
  Later(1s, 10s, [this] {
    StrikeAt(random_.Pick(rig_.swarm.State().services).first);
    if (!calm_) Tick();
  });
}

void Faults::StrikeAt(const std::string& id) {
  std::vector<Strike> open;
  std::ranges::copy_if(Strikes(), std::back_inserter(open),
                       [&](const Strike& strike) { return enabled_.contains(strike.name); });
  const auto& state = rig_.swarm.State();
  if (calm_ || open.empty() || state.leader.empty()) return;
  const auto* service = state.Service(id);
  const auto& strike = random_.Pick(open);
  if (strike.run(*this, service != nullptr ? *service : random_.Pick(state.services).second)) {
    Count(strike.name);
  }
}

const SimService* Faults::ServiceBeingRead(const ApiRequest& request) const {
  const auto filters = request.query.find("filters");
  if (filters == request.query.end()) return nullptr;
  for (const auto& [id, service] : rig_.swarm.State().services) {
    if (filters->second.find('"' + id + '"') != std::string::npos) return &service;
  }
  return nullptr;
}

Mishap Faults::OnRequest(Instance& instance, const ApiRequest& request) {
  if (calm_) return Mishap::kNone;
  // An ambush is meant for the moments between the steps of a move or a drain.
  if (request.IsWrite() && !request.IsReport()) {
    if (std::ranges::count_if(rig_.instances, &Instance::Leads) > 1) Count(kTwoLeaders);
    if (random_.Percent(ambush_percent_)) {
      Later(0ms, random_.Percent(70) ? 100ms : 2s, [this, id = request.id] { StrikeAt(id); });
    }
  }
  if (const auto* service = ServiceBeingRead(request);
      service != nullptr && Fires(kRemovalsInReads, 3)) {
    // The slow answer lets the removal's event arrive before the rest of the read.
    Later(0ms, 20ms, [this, id = service->id] {
      const auto& state = rig_.swarm.State();
      if (!state.leader.empty() && state.Service(id) != nullptr) owners_.Replace(id);
    });
    return Mishap::kSlowReply;
  }
  if (random_.Percent(20) && Fires(kCrashes, 1)) Later(0ms, 0ms, [&] { Crash(instance); });
  return MishapFor(request);
}

Mishap Faults::MishapFor(const ApiRequest& request) {
  for (const auto& fault : kRequestFaults) {
    if (Fires(fault.name, request.IsWrite() ? fault.percent_of_writes : fault.percent_of_reads)) {
      return fault.mishap;
    }
  }
  return Mishap::kNone;
}

Conduct Faults::ConductOf(const SimTask& task) {
  using Fate = Conduct::Fate;
  Conduct conduct{.start = random_.Span(100ms, 2s), .stop = random_.Span(50ms, 1s)};
  if (Owners::IsBroken(*task.revision)) conduct.fate = Fate::kRejected;
  const auto container = task.revision->Task()["ContainerSpec"];
  if (container["Image"].Text().starts_with("cron")) conduct.fate = Fate::kExits;
  if (container["StopGracePeriod"]) conduct.stop = Duration(container["StopGracePeriod"].Integer());
  if (Fires(kFailingTasks, 25)) {
    const std::array fates{Fate::kRejected, Fate::kUnhealthy, Fate::kCrashes};
    conduct.fate = random_.Pick(fates);
    conduct.life = 1s;
    referee_.FaultLog().NoteFailingTask(task);
    // Some hang for longer than any of our deadlines first.
    if (random_.Percent(40)) conduct.start = 30s;
  }
  return conduct;
}

bool Faults::Crash(Instance& instance) {
  if (!instance.Running()) return false;
  instance.Crash();
  Later(100ms, 6s, [&instance] { instance.Start(); });
  return true;
}

bool Faults::Shutdown() {
  auto& instance = rig_.Leader();
  if (!instance.Leads()) return false;
  const auto exit = [this, &instance] { Crash(instance); };
  referee_.FaultLog().NoteShutdown(instance);
  instance.Controller().Shutdown([this, exit] { Later(0ms, 0ms, exit); });
  return true;
}

void Faults::FreezeView(Duration span) {
  if (!rig_.Leader().transport.ViewIsFrozen()) referee_.FaultLog().NoteFrozenView(span);
  rig_.Leader().transport.FreezeView(span);
}

// In a split, the old leader's manager goes on saying that it leads, while its writes get through.
bool Faults::Failover(bool split) {
  if (split) FreezeView(random_.Span(1s, 4s));
  rig_.swarm.LoseLeader();
  Later(50ms, split ? 200ms : 7s, [this] {
    referee_.FaultLog().NoteFailover();
    std::vector<std::string> alive;
    for (const auto& instance : rig_.instances) {
      if (rig_.swarm.Node(instance.name).alive) alive.push_back(instance.name);
    }
    const auto winner = random_.Pick(alive);
    rig_.swarm.Elect(winner, random_.Span(1s, 8s));
  });
  return true;
}

bool Faults::KillNode(const SimService& service) {
  if (service.tasks.empty()) return false;
  const auto& task =
      random_.Percent(50) ? service.tasks.rbegin()->second : random_.Pick(service.tasks).second;
  const auto* node = rig_.swarm.State().Node(task.node);
  if (node == nullptr || !node->alive || node->machine.manager) return false;
  rig_.swarm.Kill(node->id, random_.Span(1s, 10s));
  Later(2s, 30s, [this, id = node->id] {
    if (rig_.swarm.State().Node(id) != nullptr) rig_.swarm.Revive(id);
  });
  return true;
}

bool Faults::CrashTask(const SimService& service) {
  if (service.tasks.empty()) return false;
  const auto& task = random_.Pick(service.tasks).second;
  if (!task.Serving()) return false;
  referee_.FaultLog().NoteFailingTask(task);
  rig_.swarm.CrashTask(service.id, task.serial);
  return true;
}

bool Faults::JumpClock() {
  referee_.FaultLog().NoteClockJump();
  const auto jump = random_.Percent(50) ? random_.Span(-20s, 20s) : random_.Span(-48h, 48h);
  random_.Pick(rig_.instances).clock_skew = jump;
  if (random_.Percent(50)) rig_.Leader().clock_skew = jump;
  return true;
}

bool Faults::LabelNode() {
  const auto id = random_.Pick(rig_.swarm.State().nodes).first;
  const auto value = std::to_string(random_.Between(0, 1'000'000));
  referee_.NoteNodeLabel(id, value);
  rig_.swarm.EditNode(id, [&](json::object& spec) { FieldAt(spec, "Labels/owner") = value; });
  return true;
}

}  // namespace swarmctl::test
