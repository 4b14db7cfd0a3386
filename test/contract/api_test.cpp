#include "test/contract/contract.hpp"
#include "test/support/swarm/revision.hpp"

namespace swarmctl::test {
namespace {

TEST_F(Contract, ASpecComesBackWithZeroValuesFilledInOrDropped) {
  const json::object posted = Server("web", 0)
                                  .HostPort(8080)
                                  .Set("TaskTemplate/Placement/Constraints", json::array())
                                  .Set("TaskTemplate/RestartPolicy/Delay", 1000)
                                  .Set("UpdateConfig/Delay", 0);
  Create(posted);
  EXPECT_EQ(Get("/services/web").at("Spec"), json::value(AsStored(posted)));
}

TEST_F(Contract, AWriteKeepsThePreviousSpecAndOutdatesTheVersion) {
  Create(Server("web", 0));
  const auto before = Get("/services/web");
  Update("web", [](json::object& spec) { FieldAt(spec, "Labels/team") = "blue"; });
  EXPECT_EQ(Get("/services/web").at("PreviousSpec"), before.at("Spec"));

  const auto stale = Call({.method = "POST",
                           .path = "/services/web/update",
                           .query = {{"version", ToJsonText(before.at("Version").at("Index"))}},
                           .body = before.at("Spec")});
  ASSERT_FALSE(stale);
  EXPECT_EQ(stale.error().kind, ErrorKind::kConflict);
}

TEST_F(Contract, ATaskFilterFailsForAnUnknownNameButAnIdFilterIsMerelyEmpty) {
  for (const auto* key : {"service", "node"}) {
    const auto reply = Call({.path = "/tasks", .query = {clients::Filter(key, {"gone"})}});
    ASSERT_FALSE(reply) << key;
    EXPECT_EQ(reply.error().kind, ErrorKind::kNotFound) << reply.error().message;
  }
  for (const auto* path : {"/services", "/nodes"}) {
    EXPECT_EQ(Call({.path = path, .query = {clients::Filter("id", {"gone"})}}).value(),
              json::value(json::array()));
  }
}

TEST_F(Contract, ALabelFilterOnTasksLooksAtTheLabelsOfTheirService) {
  Deploy(Server("blue").Label("team", "blue"));
  Deploy(Server("red").Label("team", "red"));
  for (const auto* path : {"/services", "/tasks"}) {
    for (const auto& [label, count] : {std::pair{"team", 2}, {"team=red", 1}, {"team=r", 0}}) {
      const auto listed = Call({.path = path, .query = {clients::Filter("label", {label})}});
      EXPECT_EQ(listed.value().as_array().size(), count) << path << " " << label;
    }
  }
}

TEST_F(Contract, ASecretHidesItsDataAndCannotBeRemovedWhileAServiceUsesIt) {
  const clients::EngineCall create{.method = "POST",
                                   .path = "/secrets/create",
                                   .body = json::object{{"Name", "key"}, {"Data", "eA=="}}};
  const auto id = JsonView(Call(create).value())["ID"].String();
  EXPECT_EQ(Call(create).error().kind, ErrorKind::kExists);
  EXPECT_FALSE(JsonView(Get("/secrets/" + id))["Spec"]["Data"]);

  const json::object file{{"Name", "key"}, {"UID", "0"}, {"GID", "0"}};
  const json::object use{{"SecretID", id}, {"SecretName", "key"}, {"File", file}};
  const json::object spec = Server("web", 0).Append("TaskTemplate/ContainerSpec/Secrets", use);
  Create(spec);
  EXPECT_EQ(Call({.method = "POST", .path = "/services/create", .body = spec}).error().kind,
            ErrorKind::kExists);
  const clients::EngineCall remove{.method = "DELETE", .path = "/secrets/" + id};
  EXPECT_EQ(Call(remove).error().kind, ErrorKind::kInvalid);
  EXPECT_TRUE(Call({.method = "DELETE", .path = "/services/web"}));
  EXPECT_TRUE(Call(remove));
}

TEST_F(Contract, TheLocalNodeIsTheLeader) {
  const auto managers = Call({.path = "/nodes", .query = {clients::Filter("role", {"manager"})}});
  const auto list = JsonView(managers.value()).Items();
  ASSERT_EQ(list.size(), 1);
  EXPECT_TRUE(list[0]["ManagerStatus"]["Leader"].Flag());
  EXPECT_EQ(list[0]["ID"].Text(), JsonView(Get("/info"))["Swarm"]["NodeID"].Text());
}

TEST_F(Contract, ANodeWriteReplacesTheWholeSpecAndMakesAnEvent) {
  const Scope scope;
  std::vector<std::string> actors;
  Engine().Watch(
      {.path = "/events", .timeout = std::chrono::minutes(5)},
      [&](JsonView event) {
        if (event["Type"].Text() == "node") actors.push_back(event["Actor"]["ID"].String());
      },
      scope.Token(), [](auto) {});
  Linger();
  UpdateNode("w1", [](json::object& spec) { FieldAt(spec, "Labels/zone") = "a"; });
  EXPECT_TRUE(Eventually([&] { return std::ranges::count(actors, NodeId("w1")) > 0; }));

  UpdateNode("w1", [](json::object& spec) { spec.erase("Labels"); });
  EXPECT_EQ(Get("/nodes/w1").at("Spec").at("Labels"), json::value(json::object()));
}

}  // namespace
}  // namespace swarmctl::test
