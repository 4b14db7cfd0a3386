#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/json.hpp"
#include "operations/config/config.hpp"
#include "planning/drain/options.hpp"

namespace swarmctl::cmd {

// An operator's way to the controller. Each result is the JSON that the HTTP API would give.
class ControllerLink {
 public:
  // Given the status again and again while a call waits.
  using Progress = std::function<void(JsonView status)>;
  using Answers = std::map<std::string, Result<json::value>>;  // By the node's name as given.
  struct PassEnd {
    json::value pass;
    json::value status;
  };

  virtual ~ControllerLink() = default;

  virtual Result<json::value> Status() = 0;
  // The plan also covers the nodes in `options.with`.
  virtual Result<json::value> PlanDrain(const std::string& node,
                                        const planning::DrainOptions& options) = 0;
  // The nodes are requested together, so that no task moves to one that is about to leave. If
  // the drain of one is refused by its check, so are all.
  virtual Result<Answers> Drain(const std::set<std::string>& nodes,
                                const planning::DrainOptions& options,
                                const Progress& progress) = 0;
  virtual Result<json::value> Undrain(const std::string& node) = 0;
  // With `wait`, AwaitPass must follow.
  virtual Result<json::value> Rebalance(bool wait) = 0;
  virtual Result<PassEnd> AwaitPass(std::int64_t number, const Progress& progress) = 0;
  virtual Result<json::value> CancelRebalance() = 0;
  virtual void Pause(Duration time) = 0;
};

// To the controller on this machine, over loopback and with its token.
std::unique_ptr<ControllerLink> LinkLocally(const api::ListenAddress& listen, std::string token);

// To the leader's controller, through requests left in Swarm by way of any manager's Engine.
std::unique_ptr<ControllerLink> LinkThroughSwarm(clients::DockerHost host);

}  // namespace swarmctl::cmd
