#pragma once

#include <string>
#include <vector>

#include "test/simulation/storm/referee.hpp"

namespace swarmctl::test {

// Makes things go wrong until it is calmed. Each run has its own few kinds of fault, since with all
// of them at once little work would get far. Besides striking at random, it lies in wait for the
// controllers' writes, because the steps of a move are too brief to hit by chance.
class Faults {
 public:
  Faults(Rig& rig, Random& random, Owners& owners, Referee& referee, Findings& findings);

  static std::vector<std::string> Names();

  // Leaves only the faults of the controllers and their requests, which Swarm's own drain does not
  // meet. The others would change what there is to compare.
  void SpareTheSwarm();
  void Begin();
  // No more faults. Those under way end by themselves.
  void Calm() { calm_ = true; }
  // What goes wrong with one request to the Engine, a controller's or a command's.
  Mishap MishapFor(const ApiRequest& request);

 private:
  // It is given the service that was just written, or a random one, and says whether it fired.
  struct Strike {
    const char* name;
    bool (*run)(Faults&, const SimService&);
  };
  static const std::vector<Strike>& Strikes();

  bool Fires(const std::string& name, int percent);
  void Count(const std::string& name);
  void Later(Duration least, Duration most, std::function<void()> then);
  void Tick();
  void StrikeAt(const std::string& service);
  const SimService* ServiceBeingRead(const ApiRequest& request) const;
  Mishap OnRequest(Instance& instance, const ApiRequest& request);
  Conduct ConductOf(const SimTask& task);

  bool Crash(Instance& instance);
  bool Shutdown();
  void FreezeView(Duration span);
  bool Failover(bool split);
  bool KillNode(const SimService& service);
  bool CrashTask(const SimService& service);
  bool JumpClock();
  bool LabelNode();

  Rig& rig_;
  Random& random_;
  Owners& owners_;
  Referee& referee_;
  Findings& findings_;
  std::set<std::string> enabled_;
  int ambush_percent_ = 0;
  bool calm_ = true;
  Scope scope_;
};

}  // namespace swarmctl::test
