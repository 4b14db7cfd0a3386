#pragma once

#include <map>
#include <string>

#include "clients/http.hpp"
#include "test/support/sim_swarm.hpp"

namespace swarmctl::test {

struct ApiRequest {
  explicit ApiRequest(const clients::HttpRequest& request);

  bool IsWrite() const { return method != "GET"; }
  // It is about the published status or the history.
  bool IsReport() const;

  std::string method;
  std::string path;  // Without the API version, and split below: /KIND/ID/VERB.
  std::string kind;
  std::string id;
  std::string verb;
  std::map<std::string, std::string> query;
  std::string body;
  std::string credential;
};

clients::HttpResponse ApiError(int status, std::string_view message);

json::object ConfigDocument(const SimConfig& config);

// What the manager `self` answers, if `view` is what it knows.
clients::HttpResponse ServeRead(const ClusterState& view, const std::string& self,
                                const ApiRequest& request);
clients::HttpResponse ServeWrite(SimSwarm& swarm, const std::string& sender,
                                 const ApiRequest& request);

// A line of /events; empty for a task, since there are no task events.
std::string EventLine(const Change& change);
std::string ConfigEventLine(const std::string& name);

}  // namespace swarmctl::test
