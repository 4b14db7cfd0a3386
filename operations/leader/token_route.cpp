#include <fmt/core.h>
#include <algorithm>

#include "cmd/operator/drain_request.hpp"
#include "operations/leader/leader.hpp"
#include "operations/leader/local_api.hpp"

namespace swarmctl::cmd {
namespace {

constexpr Duration kProgressInterval = std::chrono::milliseconds(250);
// The controller answers by its own DRAIN_TIMEOUT, which need not be in our environment, or by
// the request's, which is a day at most.
constexpr Duration kLongestDrain = std::chrono::hours(25);
// A plan waits for a list of the whole cluster.
constexpr Duration kLongestPlan = std::chrono::seconds(70);

class LocalLink final : public ControllerLink {
 public:
  LocalLink(const api::ListenAddress& listen, std::string token) : api_(listen, std::move(token)) {}

  Result<json::value> Status() override { return api_.Call("GET", "/status"); }

  Result<json::value> PlanDrain(const std::string& node,
                                const planning::DrainOptions& options) override {
    return api_.Call("GET", NodePath(node, "plan") + DrainQuery(options), kLongestPlan);
  }

  Result<Answers> Drain(const std::set<std::string>& nodes, const planning::DrainOptions& options,
                        const Progress& progress) override {
    const Scope scope;
    Answers answers;
    for (const auto& node : nodes) {
      auto together = options;
      std::ranges::remove_copy(nodes, std::back_inserter(together.with), node);
      api_.Start(
          "POST", NodePath(node, "drain") + DrainQuery(together), kLongestDrain, scope.Token(),
          [&, node](const Result<json::value>& one) {
            answers.emplace(
                node,
                one ? one : Lost(one.error(), "the drain; repeat this command there to wait"));
          });
    }
    for (Pause(kProgressInterval); answers.size() < nodes.size(); Pause(kProgressInterval)) {
      if (const auto status = Status()) Show(JsonView(*status), progress);
    }
    return answers;
  }

  Result<json::value> Undrain(const std::string& node) override {
    return api_.Call("DELETE", NodePath(node, "drain"), kLongestDrain);
  }

  Result<json::value> Rebalance(bool /*wait*/) override { return api_.Call("POST", "/rebalance"); }

  Result<PassEnd> AwaitPass(std::int64_t number, const Progress& progress) override {
    while (true) {
      Pause(kProgressInterval);
      const auto answer = Status();
      if (!answer) return Lost(answer.error(), "the open moves; start another pass there");
      const JsonView status(*answer);
      for (const auto pass : status["passes"].Items()) {
        if (pass["number"].Integer() == number && !pass["exit_reason"].Text().empty())
          return PassEnd{pass.Copy(), *answer};
      }
      if (!status["leader"].Flag())
        return Error{fmt::format("this manager stopped leading during pass {}", number)};
      Show(status, progress);
    }
  }

  Result<json::value> CancelRebalance() override { return api_.Call("DELETE", "/rebalance"); }

  void Pause(Duration time) override { api_.Pause(time); }

 private:
  static std::string NodePath(const std::string& node, std::string_view leaf) {
    return fmt::format("/nodes/{}/{}", clients::PercentEncode(node), leaf);
  }

  void Show(JsonView status, const Progress& progress) {
    work_seen_ =
        work_seen_ || !status["drains"].Items().empty() || !status["moves"].Items().empty();
    progress(status);
  }

  // A controller that dies loses no work, which its silence does not say.
  Error Lost(Error error, std::string_view resumed) const {
    if (work_seen_ && error.kind == ErrorKind::kUnreachable)
      error.message += fmt::format(". The next leader takes over {}", resumed);
    return error;
  }

  LocalApi api_;
  bool work_seen_ = false;
};

}  // namespace

std::unique_ptr<ControllerLink> LinkLocally(const api::ListenAddress& listen, std::string token) {
  return std::make_unique<LocalLink>(listen, std::move(token));
}

}  // namespace swarmctl::cmd
