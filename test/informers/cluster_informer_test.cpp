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
    if (path == "/events") {
      send_event = request.stream;
      return;
    }
    ++requests[path];
    loop.After(delays[path], stop, [request, then, path, body = bodies[path]] {
      if (path.starts_with("/images/") && body.empty()) return then(clients::HttpResponse{404});
      if (body == "hangs") return then(Error{"timed out", ErrorKind::kTimeout});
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

  // The services s0, s1 and so on, one for each image.
  void RunImages(const std::vector<std::string>& images) {
    json::array services;
    for (const auto& image : images) {
      json::object service{{"ID", fmt::format("s{}", services.size())}};
      ObjectAt(service, "Version")["Index"] = 9;
      ObjectAt(ObjectAt(ObjectAt(service, "Spec"), "TaskTemplate"), "ContainerSpec")["Image"] =
          image;
      services.push_back(service);
    }
    bodies["/services"] = ToJsonText(services);
  }
  const state::Service& First() const {
    return informer.Store().Find(state::ServiceId{"s0"})->service;
  }
  int ImageRequests() const {
    int count = 0;
    for (const auto& [path, times] : requests) count += path.starts_with("/images/") ? times : 0;
    return count;
  }

  test::SimLoop loop;
  std::function<bool(std::string_view)> send_event;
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

constexpr const char* kRedisImage = R"({"Config":{"Volumes":{"/data":{}}}})";

TEST_F(Informer, ANewServiceHasItsImagesVolumeFromItsFirstRead) {
  RunImages({"redis"});
  bodies["/images/redis/json"] = kRedisImage;
  informer.ReadServices({{"s0"}}, {}, [](const auto&) {});
  loop.RunFor(seconds(1));
  EXPECT_EQ(First().local_data, R"(anonymous volume "/data")");

  const auto* before = &First();
  loop.RunFor(std::chrono::minutes(30));
  EXPECT_EQ(ImageRequests(), 1);
  EXPECT_EQ(&First(), before);

  // It is pruned from this Engine, and runs on elsewhere.
  bodies.erase("/images/redis/json");
  loop.RunFor(std::chrono::hours(2));
  informer.ReadServices({{"s0"}}, {}, [](const auto&) {});
  loop.RunFor(seconds(1));
  EXPECT_EQ(First().local_data, R"(anonymous volume "/data")");
}

TEST_F(Informer, AMissingImageIsAskedForOnceAndSeenAsSoonAsItIsPulled) {
  RunImages({"redis"});
  loop.RunFor(std::chrono::minutes(30));
  EXPECT_FALSE(First().image_seen);
  EXPECT_EQ(ImageRequests(), 1);

  bodies["/images/redis/json"] = kRedisImage;
  send_event(R"({"Type":"image","Action":"pull","Actor":{"ID":"redis:latest"}})"
             "\n");
  loop.RunFor(seconds(1));
  EXPECT_TRUE(First().image_seen);
  EXPECT_EQ(First().local_data, R"(anonymous volume "/data")");
}

TEST_F(Informer, OfAThousandImagesOnlyThoseThatTheEngineMayHaveAreAskedFor) {
  std::vector<std::string> images{"docker.io/library/redis:7@sha256:1", "abc1"};
  while (images.size() < 1000) images.push_back(fmt::format("registry:5000/app{}", images.size()));
  RunImages(images);
  bodies["/images/json"] = R"([{"Id":"sha256:abc123","RepoDigests":["redis@sha256:1"]}])";
  bodies["/images/" + clients::PercentEncode(images[0]) + "/json"] = kRedisImage;
  loop.RunFor(std::chrono::minutes(10));
  EXPECT_TRUE(First().image_seen);
  EXPECT_EQ(requests["/images/abc1/json"], 1);
  EXPECT_EQ(ImageRequests(), 3);
}

TEST_F(Informer, AnImageStoreThatHangsFailsNoListAndIsAskedAgain) {
  RunImages({"redis", "web"});
  bodies["/images/redis/json"] = bodies["/images/web/json"] = "hangs";
  loop.RunFor(seconds(31));
  EXPECT_THAT(informer.Store().Workloads(), testing::SizeIs(2));
  EXPECT_EQ(ImageRequests(), 1);

  bodies["/images/redis/json"] = bodies["/images/web/json"] = kRedisImage;
  loop.RunFor(seconds(31));
  EXPECT_TRUE(First().image_seen);
}

}  // namespace
}  // namespace swarmctl::informers
