#include "state/image.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "state/store.hpp"

namespace swarmctl::state {
namespace {

ImageFacts ImageWith(std::string_view config) {
  return DecodeImageFacts(JsonView(ParseJson(fmt::format(R"({{"Config":{}}})", config)).value()));
}

Service ServiceRunning(std::string_view container) {
  const auto text = fmt::format(
      R"({{"ID":"s","Spec":{{"TaskTemplate":{{"ContainerSpec":{{"Image":"db",{}}}}}}}}})",
      container);
  return DecodeService(JsonView(ParseJson(text).value())).value();
}

TEST(Image, ADeclaredVolumeIsAnonymousUnlessAMountHasItsVeryPath) {
  const auto postgres = ImageWith(R"({"Volumes":{"/pg/data/":{}}})");
  const std::vector<std::pair<std::string, std::string>> rows{
      {"", R"(anonymous volume "/pg/data")"},
      {R"({"Type":"volume","Source":"v","Target":"/pg/data"})", R"(local volume "v")"},
      {R"({"Type":"volume","Source":"v","Target":"/pg//x/../data/"})", R"(local volume "v")"},
      {R"({"Type":"volume","Target":"/pg/data"})", R"(anonymous volume "/pg/data")"},
      {R"({"Type":"tmpfs","Target":"/pg/data"})", ""},
      {R"({"Type":"bind","Source":"/srv","Target":"/pg/data","ReadOnly":true})", ""},
      {R"({"Type":"volume","Source":"v","Target":"/pg"})",
       R"(local volume "v" and anonymous volume "/pg/data")"},
      {R"({"Type":"tmpfs","Target":"/pg/data/tmp"})", R"(anonymous volume "/pg/data")"}};
  for (const auto& [mount, expected] : rows) {
    auto service = ServiceRunning(fmt::format(R"("Mounts":[{}])", mount));
    EXPECT_FALSE(service.image_seen);
    ApplyImage(postgres, service);
    EXPECT_TRUE(service.image_seen);
    EXPECT_EQ(service.local_data, expected) << mount;
  }
}

TEST(Image, ItsHealthCheckCountsUnlessTheSpecHasItsOwnOrDisablesIt) {
  const auto checks = [](std::string_view in_image, std::string_view in_spec) {
    auto service = ServiceRunning(fmt::format(R"("Healthcheck":{})", in_spec));
    ApplyImage(ImageWith(fmt::format(R"({{"Healthcheck":{}}})", in_image)), service);
    return service.lifecycle.health_check;
  };
  const auto* const test = R"({"Test":["CMD","true"]})";
  const auto* const none = R"({"Test":["NONE"]})";
  EXPECT_TRUE(checks(test, "null"));
  EXPECT_TRUE(checks(test, R"({"Retries":5})"));
  EXPECT_TRUE(checks("null", test));
  EXPECT_TRUE(checks(none, test));
  EXPECT_FALSE(checks(test, none));
  EXPECT_FALSE(checks(none, "null"));
  EXPECT_FALSE(checks("null", "null"));
}

TEST(Image, TheStoreFollowsARebuiltImageAndAppliesTheClustersChoiceToItsVolume) {
  Store store({}, {ServiceRunning(R"("Mounts":[])")}, {}, {.choice = LocalData::kMove});
  const auto rebuilt = [&](const ImageFacts& facts) {
    store.SetImages(std::make_shared<Images>(Images{{"db", facts}}));
    return store.Find(ServiceId{"s"})->service;
  };
  EXPECT_EQ(rebuilt({{"/old"}}).local_data_setting, LocalData::kMove);
  EXPECT_EQ(rebuilt({{"/new"}}).local_data, R"(anonymous volume "/new")");
  EXPECT_EQ(Store(store.Snap()).Find(ServiceId{"s"})->service.mounts.size(), 1);
  EXPECT_EQ(rebuilt({}).local_data, "");
}

}  // namespace
}  // namespace swarmctl::state
