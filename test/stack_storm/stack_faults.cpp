#include "test/stack_storm/stack_faults.hpp"

#include <array>

namespace swarmctl::test {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::pair<Mishap, const char*>, 5> kRequestMishaps{{
    {Mishap::kLoseReply, "lost replies"},
    {Mishap::kError, "errors"},
    {Mishap::kHang, "requests with no answer"},
    {Mishap::kSlowSend, "late requests"},
    {Mishap::kSlowReply, "late replies"},
}};

}  // namespace

StackFaults::StackFaults(Rig& rig, StackRun& run, Random& random, Findings& findings)
    : rig_(rig), run_(run), random_(random), findings_(findings) {
  run.on_send = [this](const ApiRequest& request) { return OnSend(request); };
  const auto sometimes = [&](int chance, std::function<void()> fault) {
    if (!random.Percent(chance)) return;
    rig.loop.After(random.Span(0s, 25s), scope_.Token(), std::move(fault));
  };
  sometimes(15, [this] {
    Count("kills between writes");
    run_.KillSoon();
  });
  sometimes(15, [this] { FailOver(); });
  sometimes(15, [this] {
    Count("spells of errors");
    refuses_until_ = rig_.loop.Now() + random_.Span(1s, 10s);
  });
}

std::vector<std::string> StackFaults::Names() {
  std::vector<std::string> names{"kills before a write", "kills after a write",
                                 "kills between writes", "failovers",
                                 "spells of errors",     "conflicts"};
  for (const auto& [mishap, name] : kRequestMishaps) {
    names.push_back(std::string(name) + ", reading");
    names.push_back(std::string(name) + ", writing");
  }
  for (auto& name : names) name.insert(0, "fault: ");
  return names;
}

void StackFaults::Count(const std::string& fault) {
  rig_.Trace("fault: " + fault);
  ++findings_.counts["fault: " + fault];
}

Mishap StackFaults::OnSend(const ApiRequest& request) {
  // Without the registry's answer an image is not pinned, and that is another release.
  if (request.kind == "distribution") return Mishap::kNone;
  if (rig_.loop.Now() < refuses_until_) return Mishap::kError;
  if (const auto mishap = request.IsWrite() ? OnWrite(request) : Mishap::kNone;
      mishap != Mishap::kNone || !random_.Percent(request.IsWrite() ? of_writes_ : of_reads_)) {
    return mishap;
  }
  const auto& [mishap, name] = random_.Pick(kRequestMishaps);
  Count(std::string(name) + (request.IsWrite() ? ", writing" : ", reading"));
  return mishap;
}

Mishap StackFaults::OnWrite(const ApiRequest& request) {
  if (run_.writes.size() == failover_at_) {
    rig_.loop.After(random_.Span(0s, 3s), scope_.Token(), [this] { FailOver(); });
  }
  if (run_.writes.size() == killed_at_) {
    const bool sent = random_.Percent(70);
    Count(sent ? "kills after a write" : "kills before a write");
    run_.KillSoon();
    return sent ? Mishap::kSlowReply : Mishap::kHang;
  }
  if (request.kind != "services" || request.verb != "update" || !random_.Percent(of_writes_ / 2)) {
    return Mishap::kNone;
  }
  Count("conflicts");
  return Mishap::kConflict;
}

void StackFaults::FailOver() {
  if (rig_.swarm.State().leader.empty()) return;
  Count("failovers");
  rig_.swarm.LoseLeader();
  rig_.loop.After(random_.Span(1s, 15s), scope_.Token(),
                  [this] { rig_.swarm.Elect(random_.Pick(rig_.instances).name); });
}

void StackFaults::Calm() {
  scope_.Reset();
  run_.on_send = nullptr;
  if (rig_.swarm.State().leader.empty()) rig_.swarm.Elect(random_.Pick(rig_.instances).name);
}

}  // namespace swarmctl::test
