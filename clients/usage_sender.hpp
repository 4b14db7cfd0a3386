#pragma once

#include <deque>

#include "base/json.hpp"
#include "clients/http.hpp"

namespace swarmctl::clients {

// Posts an agent's reports to the leader, whichever manager that is.
class UsageSender {
 public:
  // `managers` are hostnames or addresses. The leader's answers add the others to them.
  UsageSender(Transport& transport, const std::vector<std::string>& managers, int port)
      : transport_(transport),
        given_(managers),
        managers_(managers.begin(), managers.end()),
        port_(port) {}

  // Tries each manager once at most, the last one that took a report first.
  void Send(const json::object& report, const std::string& token, std::stop_token stop,
            Callback<void> then);

 private:
  void Try(HttpRequest request, std::size_t left, std::string errors, std::stop_token stop,
           Callback<void> then);
  void Learn(std::string_view answer);

  Transport& transport_;
  std::vector<std::string> given_;
  std::deque<std::string> managers_;
  int port_;
};

}  // namespace swarmctl::clients
