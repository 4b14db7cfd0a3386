#include <fmt/core.h>
#include <optional>

#include "base/text.hpp"
#include "operations/inspect/plan.hpp"
#include "operations/leader/leader.hpp"
#include "operations/leader/published.hpp"
#include "operations/leader/swarm_request.hpp"

namespace swarmctl::cmd {
namespace {

using Command = state::Request::Command;

constexpr Duration kPublishedProgressInterval = std::chrono::milliseconds(500);

Result<json::value> AnswerAt(const state::Request& request, std::size_t index) {
  if (!request.answers || index >= request.answers->size())
    return Error{"the controller's answer is incomplete"};
  const auto& answer = (*request.answers)[index];
  if (const auto error = JsonView(answer)["error"]) return Error{error.String()};
  return answer;
}

class SwarmLink final : public ControllerLink {
 public:
  explicit SwarmLink(clients::DockerHost host)
      : host_(std::move(host)), connection_(clients::Connect(host_)) {}

  Result<json::value> Status() override {
    auto status = ReadPublishedStatus(engine_);
    if (status) return json::value(std::move(*status));
    return Error{fmt::format("cannot read the status from {}: {}", Printable(host_.name),
                             status.error().message),
                 status.error().kind};
  }

  Result<json::value> PlanDrain(const std::string& node,
                                const planning::DrainOptions& options) override {
    // Only the controller's settings apply to the drain, whatever this shell has.
    auto plan = ReadPlan(host_, {}, {{node}, options});
    if (!plan) return plan.error();
    return json::value(std::move(*plan));
  }

  Result<Answers> Drain(const std::set<std::string>& nodes, const planning::DrainOptions& options,
                        const Progress& progress) override {
    if (nodes.size() > state::Request::kMostNodes)
      return Error{fmt::format("one command drains {} nodes at most", state::Request::kMostNodes)};
    request_.emplace(engine_, state::Request{.command = Command::kDrain,
                                             .nodes = {nodes.begin(), nodes.end()},
                                             .timeout = options.timeout,
                                             .local_data = options.local_data,
                                             .force = options.purpose.force});
    const auto answered = AwaitAnswers(progress);
    if (!answered) return answered.error();
    Answers answers;
    for (const auto& node : nodes) answers.emplace(node, AnswerAt(*answered, answers.size()));
    return answers;
  }

  Result<json::value> Undrain(const std::string& node) override {
    return AskOnce({Command::kUndrain, {node}});
  }

  Result<json::value> Rebalance(bool wait) override {
    request_.emplace(engine_, state::Request{Command::kRebalance});
    const auto begun = request_->Await([](const auto& request) { return request.pass != 0; });
    if (!begun) return begun.error();
    if (begun->pass == 0) return AnswerAt(*begun, 0);
    if (begun->answers) {
      ended_ = *begun;
    } else if (!wait) {
      request_->Detach();
    }
    return json::value{{"status", "queued"}, {"pass", begun->pass}};
  }

  Result<PassEnd> AwaitPass(std::int64_t /*number*/, const Progress& progress) override {
    const auto answered = ended_ ? *ended_ : AwaitAnswers(progress);
    const auto pass = answered ? AnswerAt(*answered, 0) : answered.error();
    if (!pass) return pass.error();
    const auto status = Status();
    return PassEnd{*pass, status ? *status : json::value()};
  }

  Result<json::value> CancelRebalance() override {
    auto answer = AskOnce({Command::kCancelRebalance});
    if (!answer) return answer;
    return json::value{{"status", "cancelling"}, {"pass", JsonView(*answer)["pass"].Integer()}};
  }

  void Pause(Duration time) override { engine_.Pause(time); }

 private:
  Result<json::value> AskOnce(state::Request request) {
    const auto answered =
        SwarmRequest(engine_, std::move(request)).Await([](auto&) { return false; });
    return answered ? AnswerAt(*answered, 0) : answered.error();
  }

  Result<state::Request> AwaitAnswers(const Progress& progress) {
    Time shown_at;
    return request_->Await([&](const state::Request& request) {
      if (!request.Accepted() || engine_.Now() < shown_at + kPublishedProgressInterval)
        return false;
      shown_at = engine_.Now();
      if (const auto config = ReadStatusConfig(engine_))
        progress(JsonView(config->record)["status"]);
      return false;
    });
  }

  clients::DockerHost host_;
  std::shared_ptr<stack::BlockingEngine> connection_;
  stack::BlockingEngine& engine_ = *connection_;
  std::optional<SwarmRequest> request_;
  std::optional<state::Request> ended_;  // A pass that had ended by the time it was seen to begin.
};

}  // namespace

std::unique_ptr<ControllerLink> LinkThroughSwarm(clients::DockerHost host) {
  return std::make_unique<SwarmLink>(std::move(host));
}

}  // namespace swarmctl::cmd
