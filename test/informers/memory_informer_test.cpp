#include "informers/memory_informer.hpp"

#include <gmock/gmock.h>
#include <cmath>

#include "test/support/sim_loop.hpp"

namespace swarmctl::informers {
namespace {

using namespace std::chrono_literals;
using Percents = std::map<state::NodeId, double>;

const WallTime kNow{1000h};

state::Store ThreeWorkersAndAGhost() {
  return {{{.id = {"n1"}, .hostname = "w1", .address = "192.0.2.1"},
           {.id = {"n2"}, .hostname = "w2", .address = "2001:db8::2"},
           {.id = {"n3"}, .hostname = "w3"},
           {.id = {"old"}, .hostname = "w1", .state = state::NodeState::kDown}},
          {},
          {}};
}

TEST(MemorySamples, MatchByIdHostnameOrAddress) {
  const auto store = ThreeWorkersAndAGhost();
  EXPECT_EQ(
      MatchSamples({{"W1:9100", 10, kNow}, {"[2001:db8::2]:9100", 20, kNow}, {"n3", 30, kNow}},
                   store, kNow),
      (Percents{{{"n1"}, 10}, {{"n2"}, 20}, {{"n3"}, 30}}));
}

TEST(MemorySamples, WhatIsStaleNotAPercentageOrOfNoNodeIsNotData) {
  EXPECT_THAT(MatchSamples({{"w1", 10, kNow - 6min},
                            {"w1", NAN, kNow},
                            {"w2", INFINITY, kNow},
                            {"w2", -1, kNow},
                            {"w9", 10, kNow},
                            {"", 10, kNow}},
                           ThreeWorkersAndAGhost(), kNow),
              testing::IsEmpty());
}

TEST(MemoryInformer, AHungSourceEndsAtTheDeadlineWithACause) {
  struct Hung : clients::MemorySource {
    void Fetch(std::stop_token stop,
               Callback<std::vector<clients::MemorySample>> /*then*/) override {
      token = stop;
    }
    std::stop_token token;
  } source;
  test::SimLoop loop;
  MemoryInformer informer(loop, source, telemetry::Log([](const auto&) {}));
  bool failed = false;
  informer.Refresh({}, [&](const Result<void>& result) { failed = !result; });
  loop.RunFor(kSignalDeadline);
  EXPECT_TRUE(failed);
  EXPECT_TRUE(source.token.stop_requested());
  EXPECT_EQ(informer.Problem(), "no answer within 20s");
}

}  // namespace
}  // namespace swarmctl::informers
