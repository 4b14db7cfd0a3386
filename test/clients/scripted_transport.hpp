#pragma once

#include <optional>
#include <vector>

#include "clients/http.hpp"
#include "test/support/sim_loop.hpp"

namespace swarmctl::test {

// Records each request and gives it `response`. With none, it hangs until the request's timeout.
struct ScriptedTransport final : clients::Transport {
  explicit ScriptedTransport(SimLoop& on) : loop(on), began(on.Now()) {}

  void Send(clients::HttpRequest request, std::stop_token stop,
            Callback<clients::HttpResponse> then) override {
    if (response) {
      loop.After({}, stop, [then, answer = *response] { then(answer); });
    } else {
      loop.After(request.timeout, stop, [then] { then(Error{"no answer", ErrorKind::kTimeout}); });
    }
    seconds.push_back(Seconds(loop.Now() - began));
    requests.push_back(std::move(request));
  }

  SimLoop& loop;
  Time began;
  std::optional<clients::HttpResponse> response = clients::HttpResponse{200};
  std::vector<clients::HttpRequest> requests;
  std::vector<double> seconds;  // When each was sent.
};

}  // namespace swarmctl::test
