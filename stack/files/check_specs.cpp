#include <fmt/format.h>
#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "planning/model/constraints.hpp"
#include "stack/files/templates.hpp"
#include "stack/plan/plan.hpp"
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
  SpecCheck(const compose::Resource& resource, std::vector<std::string>& problems)
      : resource_(resource), spec_(resource.spec), problems_(problems) {}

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

  void Data() {
    Named(64, "-_.");
    Expect(spec_["Driver"] || !resource_.data.empty(),
           "the data is 0 bytes; Swarm takes 1 or more");
  }

  void Size(std::size_t limit) {
    Expect(resource_.data.size() < limit, fmt::format("the data is {} bytes; Swarm takes 1 to {}",
                                                      resource_.data.size(), limit - 1));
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
      const auto parsed = planning::ParseConstraint(constraint);
      Expect(parsed.has_value(),
             fmt::format("the constraint {}; it must read KEY==VALUE or KEY!=VALUE",
                         parsed ? "" : parsed.error().message));
    }
    for (const auto& server : task["ContainerSpec"]["DNSConfig"]["Nameservers"].Strings()) {
      Expect(server.find('/') == std::string::npos && state::AddressInRange("::1", server),
             fmt::format("dns takes IP addresses, not {}", Quote(server)));
    }
    Templates(task["ContainerSpec"]);
    Rollout(spec_["UpdateConfig"]);
    Rollout(spec_["RollbackConfig"]);
    Expect(!IsJob(spec_) || !spec_["UpdateConfig"], "a job cannot have an update_config");
    Mounts(task["ContainerSpec"]["Mounts"]);
    Endpoint(spec_["EndpointSpec"]);
  }

 private:
  void Expect(bool holds, std::string_view message) {
    if (!holds) problems_.push_back(fmt::format("{}: {}", resource_.where, message));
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

  // A value is never quoted, as it may be a password.
  void Templates(JsonView container) {
    const auto check = [&](std::string_view what, std::string_view text) {
      Expect(!IsBrokenTemplate(text),
             fmt::format("Swarm takes the {{{{ in {} for a Go template, and cannot expand it; for "
                         "the braces themselves, write {{{{\"{{{{\"}}}}",
                         what));
    };
    check("hostname", container["Hostname"].Text());
    for (const auto entry : container["Env"].Items()) {
      const auto name = Split(entry.Text(), '=').front();
      check("the variable " + Quote(name), entry.Text().substr(name.size()));
    }
    for (const auto mount : container["Mounts"].Items()) {
      const auto what = "the mount at " + Quote(mount["Target"].Text());
      for (const auto* key : {"Source", "Target"}) check(what, mount[key].Text());
      const auto volume = mount["VolumeOptions"];
      for (const auto map : {volume["Labels"], volume["DriverConfig"]["Options"]}) {
        for (const auto& [key, value] : map.StringMap()) check(what, value);
      }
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
  std::vector<std::string>& problems_;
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

std::vector<std::string> CheckDataSizes(const compose::UnresolvedStack& stack) {
  std::vector<std::string> problems;
  for (const auto& secret : stack.secrets) SpecCheck(secret, problems).Size(kSecretSizeLimit);
  for (const auto& config : stack.configs) SpecCheck(config, problems).Size(kConfigSizeLimit);
  return problems;
}

std::vector<std::string> CheckSpecs(const compose::UnresolvedStack& stack) {
  auto problems = CheckDataSizes(stack);
  for (const auto& network : stack.networks) SpecCheck(network, problems).Network();
  for (const auto& secret : stack.secrets) SpecCheck(secret, problems).Data();
  for (const auto& config : stack.configs) SpecCheck(config, problems).Data();
  std::map<std::string, std::pair<std::string_view, bool>> publishers;
  for (const auto& service : stack.services) {
    SpecCheck(service, problems).Service();
    for (const auto& [port, host_mode] : PublishedPorts(JsonView(service.spec))) {
      const auto [first, fresh] = publishers.try_emplace(port, service.key, host_mode);
      // Two services can share a host-mode port, on different nodes.
      if (fresh || (host_mode && first->second.second)) continue;
      problems.push_back(fmt::format("{}: the service {} also publishes port {}", service.where,
                                     Quote(first->second.first), port));
    }
  }
  return problems;
}

}  // namespace swarmctl::stack
