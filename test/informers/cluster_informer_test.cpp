#include "informers/cluster_informer.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "test/support/sim_loop.hpp"

namespace swarmctl::informers {
namespace {

using std::chrono::seconds;

// Each path gives what `bodies` held when it was asked, after `delays` if it has an entry there.
class Informer : public testing::Test, public clients::Transport {
 protected:
  Informer() {
    informer.Start();
    loop.RunFor(seconds(1));
  }

  void Send(clients::HttpRequest request, std::stop_token stop,
            Callback<clients::HttpResponse> then) override {
    const auto path = PathOf(request.url);
    if (path == "/events") return;
    ++requests[path];
    loop.After(delays[path], stop, [request, then, body = bodies[path]] {
      if (request.stream) request.stream(body);
      then(clients::HttpResponse{200, {{"api-version", "1.41"}}, body});
    });
  }

  // "e/v1.41/nodes?a=b" gives "/nodes".
  static std::string PathOf(const std::string& url) {
    const auto start = url.find('/', 2);
    return start == std::string::npos ? url : url.substr(start, url.find('?') - start);
  }
  static std::string Object(std::string_view id, int version) {
    return fmt::format(R"({{"ID":"{}","Version":{{"Index":{}}},"Spec":{{}}}})", id, version);
  }

  test::SimLoop loop;
  std::map<std::string, std::string> bodies{{"/nodes", "[" + Object("n1", 1) + "]"},
                                            {"/services", "[" + Object("s1", 5) + "]"},
                                            {"/tasks", "[]"}};
  std::map<std::string, Duration> delays;
  std::map<std::string, int> requests;
  clients::Engine engine{loop, *this, "e"};
  ClusterInformer informer{loop,
                           engine,
                           telemetry::Log([](const auto&) {}),
                           {seconds(30), 100},
                           {[] {}, [] {}, [](auto) {}}};
};

TEST_F(Informer, AFailedListNeverEmptiesTheCache) {
  bodies = {{"/nodes", "[]"}, {"/services", "[]"}, {"/tasks", "["}};
  loop.RunFor(seconds(100));
  EXPECT_THAT(informer.Store().Nodes(), testing::SizeIs(1));
  EXPECT_THAT(informer.Store().Workloads(), testing::SizeIs(1));
  bodies["/tasks"] = "[]";
  loop.RunFor(seconds(31));
  EXPECT_THAT(informer.Store().Nodes(), testing::IsEmpty());
}

TEST_F(Informer, ASlowRelistDoesNotUndoWhatWasReadMeanwhile) {
  delays["/tasks"] = seconds(10);
  informer.Relist({}, [](const auto&) {});
  loop.RunFor(seconds(1));
  bodies["/nodes/n2"] = Object("n2", 9);
  informer.ReadNode({"n2"}, {}, [](const auto&) {});
  loop.RunFor(seconds(15));
  EXPECT_THAT(informer.Store().Nodes(), testing::SizeIs(2));
}

TEST_F(Informer, ReadsMadeTogetherShareTheirCallsAndAnOlderAnswerIsRefused) {
  requests.clear();
  std::vector<bool> answers;
  const auto read = [&](const char* id) {
    informer.ReadServices({{id}}, {}, [&](const auto& got) { answers.push_back(got.has_value()); });
  };
  read("s1");
  read("gone");
  loop.RunFor(seconds(1));
  EXPECT_EQ(requests, (std::map<std::string, int>{{"/services", 1}, {"/tasks", 1}}));

  bodies["/services"] = "[" + Object("s1", 4) + "]";
  read("s1");
  loop.RunFor(seconds(1));
  EXPECT_THAT(answers, testing::ElementsAre(true, true, false));
}

}  // namespace
}  // namespace swarmctl::informers
