#include <fmt/format.h>
#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "stack/planning.hpp"
#include "state/address.hpp"

namespace swarmctl::stack {
namespace {

constexpr std::int64_t kLeastMemory = 4 << 20;
constexpr std::int64_t kLeastNanoCpus = 1'000'000;
constexpr std::int64_t kShortestHealthInterval = 1'000'000;
constexpr std::size_t kSecretSizeLimit = 500UL * 1024;
constexpr std::size_t kConfigSizeLimit = 1000UL * 1024;

class SpecCheck {
 public:
  SpecCheck(const compose::Resource& resource, Planning& planning)
      : resource_(resource), spec_(resource.spec), planning_(planning) {}

  void Network() {
    Named(63, "-_");
    const auto driver = spec_["Driver"].Text();
    Expect(driver != "bridge" && driver != "host" && driver != "macvlan" && driver != "ipvlan",
           fmt::format("the driver {} makes a network that services cannot use", Quote(driver)));
    for (const auto pool : spec_["IPAM"]["Config"].Items()) {
      Expect(state::CanonicalSubnet(pool["Subnet"].Text()).has_value(),
             fmt::format("{} is not a subnet such as 10.1.0.0/24", Quote(pool["Subnet"].Text())));
    }
  }

  void Data(std::size_t limit) {
    Named(64, "-_.");
    Expect(
        spec_["Driver"] || (!resource_.data.empty() && resource_.data.size() < limit),
        fmt::format("the data is {} bytes; Swarm takes 1 to {}", resource_.data.size(), limit - 1));
  }

  void Service() {
    Named(63, "-_");
    const auto task = spec_["TaskTemplate"];
    OneOf("restart_policy.condition", task["RestartPolicy"]["Condition"].Text(),
          {"none", "on-failure", "any"});
    AtLeast("restart_policy.delay", task["RestartPolicy"]["Delay"], 0, "0s");
    AtLeast("restart_policy.window", task["RestartPolicy"]["Window"], 0, "0s");
    for (const auto* kind : {"Limits", "Reservations"}) {
      AtLeast("memory", task["Resources"][kind]["MemoryBytes"], kLeastMemory, "4M");
      AtLeast("cpus", task["Resources"][kind]["NanoCPUs"], kLeastNanoCpus, "0.001");
    }
    for (const auto* key : {"Interval", "Timeout", "StartPeriod", "StartInterval"}) {
      AtLeast("a healthcheck's duration", task["ContainerSpec"]["Healthcheck"][key],
              kShortestHealthInterval, "1ms");
    }
    for (const auto& constraint : task["Placement"]["Constraints"].Strings()) {
      const auto sign = std::min(constraint.find("=="), constraint.find("!="));
      Expect(
          sign != std::string::npos && !Trim(constraint.substr(0, sign)).empty() &&
              !Trim(constraint.substr(sign + 2)).empty(),
          fmt::format("the constraint {} must read KEY==VALUE or KEY!=VALUE", Quote(constraint)));
    }
    Rollout(spec_["UpdateConfig"]);
    Rollout(spec_["RollbackConfig"]);
    Expect(!ModeOf(spec_).ends_with("Job") || !spec_["UpdateConfig"],
           "a job cannot have an update_config");
    Mounts(task["ContainerSpec"]["Mounts"]);
    Endpoint(spec_["EndpointSpec"]);
  }

 private:
  void Expect(bool holds, std::string_view message) {
    if (!holds) planning_.Fail(resource_, message);
  }

  void Named(std::size_t longest, std::string_view inner) {
    const auto& name = resource_.name;
    const auto plain = [](unsigned char c) { return std::isalnum(c) != 0; };
    const auto allowed = [&](char c) { return plain(c) || inner.find(c) != std::string::npos; };
    Expect(
        name.size() <= longest && plain(name.front()) && plain(name.back()) &&
            std::ranges::all_of(name, allowed),
        fmt::format("the name {} must be at most {} letters and digits, with only {} between them",
                    Quote(name), longest, Quote(inner)));
  }

  void OneOf(std::string_view key, std::string_view word, std::vector<std::string_view> words) {
    Expect(word.empty() || std::ranges::count(words, word) > 0,
           fmt::format("{} must be one of {}, not {}", key, fmt::join(words, ", "), Quote(word)));
  }

  void AtLeast(std::string_view key, JsonView value, std::int64_t least, std::string_view shown) {
    Expect(value.Integer() == 0 || value.Integer() >= least,
           fmt::format("{} must be at least {}", key, shown));
  }

  void Rollout(JsonView config) {
    OneOf("failure_action", config["FailureAction"].Text(), {"pause", "continue", "rollback"});
    AtLeast("delay", config["Delay"], 0, "0s");
    AtLeast("monitor", config["Monitor"], 0, "0s");
    const auto ratio = config["MaxFailureRatio"].Number();
    Expect(ratio >= 0 && ratio <= 1, "max_failure_ratio must be between 0 and 1");
  }

  void Mounts(JsonView mounts) {
    std::set<std::string_view> targets;
    for (const auto mount : mounts.Items()) {
      const auto target = mount["Target"].Text();
      Expect(target.starts_with('/') || target.starts_with('\\') || target.find(':') == 1,
             fmt::format("the mount target {} must be an absolute path", Quote(target)));
      Expect(targets.insert(target).second,
             fmt::format("two mounts have the target {}", Quote(target)));
      OneOf("propagation", ToLower(mount["BindOptions"]["Propagation"].Text()),
            {"private", "rprivate", "shared", "rshared", "slave", "rslave"});
    }
  }

  void Endpoint(JsonView endpoint) {
    OneOf("endpoint_mode", endpoint["Mode"].Text(), {"vip", "dnsrr"});
    std::size_t fixed = 0;
    for (const auto port : endpoint["Ports"].Items()) {
      const auto mode = ToLower(port["PublishMode"].Text());
      OneOf("a port's mode", mode, {"ingress", "host"});
      OneOf("a port's protocol", ToLower(port["Protocol"].Text()), {"tcp", "udp", "sctp"});
      Expect(endpoint["Mode"].Text() != "dnsrr" || mode == "host",
             "with endpoint_mode dnsrr, every port needs mode host");
      if (port["PublishedPort"].Integer() != 0) ++fixed;
    }
    Expect(PublishedPorts(spec_).size() == fixed, "a port is published twice");
  }

  const compose::Resource& resource_;
  JsonView spec_;
  Planning& planning_;
};

}  // namespace

std::map<std::string, bool> PublishedPorts(JsonView spec) {
  std::map<std::string, bool> ports;
  for (const auto port : spec["EndpointSpec"]["Ports"].Items()) {
    const auto number = port["PublishedPort"].Integer();
    const auto protocol = ToLower(port["Protocol"].Text());
    if (number == 0) continue;
    ports[fmt::format("{}/{}", number, protocol.empty() ? "tcp" : Printable(protocol))] =
        EqualsIgnoringCase(port["PublishMode"].Text(), "host");
  }
  return ports;
}

void CheckSpecs(Planning& planning) {
  const auto& stack = planning.stack;
  for (const auto& network : stack.networks) SpecCheck(network, planning).Network();
  for (const auto& secret : stack.secrets) SpecCheck(secret, planning).Data(kSecretSizeLimit);
  for (const auto& config : stack.configs) SpecCheck(config, planning).Data(kConfigSizeLimit);
  std::map<std::string, std::pair<std::string_view, bool>> publishers;
  for (const auto& service : stack.services) {
    SpecCheck(service, planning).Service();
    for (const auto& [port, host_mode] : PublishedPorts(JsonView(service.spec))) {
      const auto [first, fresh] = publishers.try_emplace(port, service.key, host_mode);
      // Two services can share a host-mode port, on different nodes.
      if (fresh || (host_mode && first->second.second)) continue;
      planning.Fail(service, fmt::format("the service {} also publishes port {}",
                                         Quote(first->second.first), port));
    }
  }
}

}  // namespace swarmctl::stack
