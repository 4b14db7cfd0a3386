#pragma once

#include <string>
#include <vector>

#include "test/simulation/storm/findings.hpp"
#include "test/stack_storm/stack_run.hpp"

namespace swarmctl::test {

// All that goes wrong around one run of a command. Each run gets some of the kinds.
class StackFaults {
 public:
  StackFaults(Rig& rig, StackRun& run, Random& random, Findings& findings);

  // Ends the faults, and any election.
  void Calm();

  // The name of each fault's count.
  static std::vector<std::string> Names();

 private:
  Mishap OnSend(const ApiRequest& request);
  Mishap OnWrite(const ApiRequest& request);
  void FailOver();
  void Count(const std::string& fault);

  Rig& rig_;
  StackRun& run_;
  Random& random_;
  Findings& findings_;
  // The percentages of requests that go wrong.
  int of_reads_ = random_.Percent(40) ? 3 : 0;
  int of_writes_ = random_.Percent(60) ? 25 : 0;
  // The numbers of writes, counted from 1; zero for none.
  std::size_t killed_at_ = random_.Percent(45) ? random_.Between(1, 10) : 0;
  std::size_t failover_at_ = random_.Percent(25) ? random_.Between(1, 8) : 0;
  Time refuses_until_;
  Scope scope_;
};

}  // namespace swarmctl::test
