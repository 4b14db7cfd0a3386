#include "clients/engine.hpp"

#include <gmock/gmock.h>
#include <deque>

#include "test/support/sim_loop.hpp"

namespace swarmctl::clients {
namespace {

using testing::HasSubstr;

// Answers /_ping with `version`, and each other request with the next of `replies`.
class EngineClient : public testing::Test, public Transport {
 protected:
  void Send(HttpRequest request, std::stop_token stop, Callback<HttpResponse> then) override {
    Result<HttpResponse> reply = HttpResponse{200, {{"api-version", version}}};
    if (!request.url.ends_with("/_ping")) {
      reply = replies.at(0);
      replies.pop_front();
      sent.push_back(std::move(request));
    }
    loop.After({}, stop, [then, reply] { then(reply); });
  }

  template <class T>
  Callback<T> Keep() {
    return [this](const Result<T>& result) { outcome = WithoutValue(result); };
  }
  Result<void> Run() {
    loop.RunFor(std::chrono::seconds(1));
    return std::exchange(outcome, std::nullopt).value();
  }
  Result<void> Get() {
    engine.Call({.path = "/info"}, {}, Keep<json::value>());
    return Run();
  }

  test::SimLoop loop;
  Engine engine{loop, *this, "http://docker"};
  std::string version = "1.41";
  std::deque<Result<HttpResponse>> replies;
  std::vector<HttpRequest> sent;
  std::optional<Result<void>> outcome;
};

TEST_F(EngineClient, SpeaksTheDaemonsVersionAndAsksAgainAfterAnOutage) {
  replies = {Error{"refused", ErrorKind::kUnreachable}, HttpResponse{200}};
  EXPECT_FALSE(Get());
  version = "1.52";
  EXPECT_TRUE(Get());
  EXPECT_EQ(sent.at(0).url, "http://docker/v1.41/info");
  EXPECT_EQ(sent.at(1).url, "http://docker/v1.52/info");
}

TEST_F(EngineClient, SaysWhenTheServerIsNoEngine) {
  version = "";
  EXPECT_THAT(Get().error().message, HasSubstr("not a Docker Engine"));
}

TEST_F(EngineClient, NeverSendsAServiceWithoutAPlacement) {
  replies = {HttpResponse{200}};
  engine.UpdateService({"s1"}, 7, {{"TaskTemplate", json::object{{"Placement", nullptr}}}}, {},
                       Keep<json::value>());
  EXPECT_TRUE(Run());
  EXPECT_EQ(sent.at(0).url, "http://docker/v1.41/services/s1/update?version=7");
  EXPECT_EQ(sent.at(0).body, R"({"TaskTemplate":{"Placement":{}}})");
}

TEST_F(EngineClient, ReadsANodeAgainAfterAConflictOfEitherStatus) {
  const auto node = [](const std::string& index) {
    return HttpResponse{
        200, {}, R"({"Version":{"Index":)" + index + R"(},"Spec":{"New":)" + index + "}}"};
  };
  const std::string stale = R"({"message":"rpc error: update out of sequence"})";
  replies = {node("1"), HttpResponse{500, {}, stale},
             node("2"), HttpResponse{400, {}, stale},
             node("3"), HttpResponse{200}};
  const auto same = [](JsonView live) { return std::optional(live["Spec"].Object()); };
  engine.Update({.path = "/nodes/n1"}, EditOfSpec("/nodes/n1", same), {}, Keep<void>());
  EXPECT_TRUE(Run());
  EXPECT_THAT(sent.back().url, HasSubstr("/nodes/n1/update?version=3"));
  EXPECT_EQ(sent.back().body, R"({"New":3})");
}

}  // namespace
}  // namespace swarmctl::clients
