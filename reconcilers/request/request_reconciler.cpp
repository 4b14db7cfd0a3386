#include "reconcilers/request/request_reconciler.hpp"

#include <algorithm>

#include "planning/copy/copy_requests.hpp"
#include "planning/request/request_steps.hpp"
#include "reconcilers/report/finished_drains.hpp"
#include "reconcilers/reports.hpp"

namespace swarmctl::reconcilers {
namespace {

using Command = state::Request::Command;

constexpr auto kRequestsKey = "requests";
constexpr Duration kRequestPoll = std::chrono::milliseconds(500);
constexpr Duration kLeftoverPoll = std::chrono::minutes(1);
// So that `status` and `events` agree with an answer that a script has just been given.
constexpr Duration kLongestWaitToPublish = std::chrono::seconds(2);

template <class Report>
json::object AnswerJson(const Answer<Report>& answer) {
  if (const auto* refused = std::get_if<Refused>(&answer)) return {{"error", refused->message}};
  if constexpr (std::is_same_v<Report, PassNumber>) {
    return ToJson(PassReport{std::get<Report>(answer)});
  } else {
    return ToJson(std::get<Report>(answer));
  }
}

}  // namespace

RequestReconciler::RequestReconciler(RequestInputs inputs, telemetry::Log log)
    : in_(std::move(inputs)), log_(std::move(log)) {}

void RequestReconciler::Wake() { in_.queue.Add(kRequestsKey); }

void RequestReconciler::Reconcile(Finish finish) {
  in_.cluster.ListOwnConfigs(state::kRequestLabel, scope_.Token(), [=, this](const auto& configs) {
    if (!configs) return finish(Retry{configs.error()});
    const auto gone = [&](const std::string& name) {
      return std::ranges::count(*configs, name, &state::OwnConfig::name) == 0;
    };
    std::erase_if(work_, [&](const auto& entry) { return gone(entry.first); });
    std::erase_if(new_, gone);
    std::erase_if(unreadable_, gone);
    for (const auto& config : *configs) {
      if (Step(config, finish)) return;
    }
    if (configs->size() == unreadable_.size()) return finish(Done());
    const bool idle = work_.empty() && in_.synced() && in_.history.Loaded();
    finish(RequeueAfter{idle ? kLeftoverPoll : Busy() ? kRequestPoll / 5 : kRequestPoll});
  });
}

bool RequestReconciler::Step(const state::OwnConfig& config, const Finish& finish) {
  using enum planning::RequestAction;
  const auto& name = config.name;
  auto request =
      config.unreadable.empty() ? state::DecodeRequest(config.record) : Error{config.unreadable};
  if (!name.starts_with(state::kRequestConfigPrefix))
    request = Error{"its name is not one of ours"};
  if (!request) {
    if (unreadable_.insert(name).second)
      log_.Warn("ignoring a request", {{"config", name}, {"error", request.error().message}});
    return false;
  }
  if (request->answers) work_.erase(name);
  auto* work = work_.contains(name) ? work_.at(name).get() : nullptr;
  if (work != nullptr) FollowPass(*work);
  auto next = work == nullptr ? *request : WithNews(*request, *work);

  switch (planning::NextRequestAction(
      {.request = *request,
       .untouched = in_.loop.WallNow() - config.updated,
       .working = work != nullptr,
       .has_news = next.pass != request->pass || next.answers != request->answers,
       .ready = in_.synced() && (new_.contains(name) || in_.history.Loaded()),
       .shutting_down = in_.shutting_down})) {
    case kWait:
      return false;
    case kStart:
      Start(config, *request);
      return false;
    case kHangUp:
      work_.erase(name);
      return false;
    case kRemove:
      in_.writer.RemoveConfig(name, scope_.Token(), RequeueAfterWrite(finish));
      return true;
    case kAcknowledge:
      if (!request->Accepted()) new_.insert(name);
      break;
    case kReport:
      break;
  }
  next.heard = next.asked;
  in_.writer.WriteConfig(config, state::kRequestLabel, EncodeRequest(next), scope_.Token(),
                         RequeueAfterWrite(finish));
  return true;
}

void RequestReconciler::Start(const state::OwnConfig& config, const state::Request& request) {
  const bool again = new_.erase(config.name) == 0;
  log_.Info(again ? "resuming a request" : "request accepted",
            {{"config", config.name},
             {"command", EncodeRequest(request).at("command")},
             {"nodes", json::array(request.nodes.begin(), request.nodes.end())}});
  auto& work = *(work_[config.name] = std::make_unique<Work>());
  work.answers.resize(request.OfNodes() && request.command != Command::kMove ? request.nodes.size()
                                                                             : 1);
  if (request.command == Command::kRebalance) return StartPass(work, again);
  if (request.command == Command::kCancelRebalance)
    return Tell(work, 0, AnswerJson(in_.control.CancelRebalance()));
  if (request.command == Command::kPause || request.command == Command::kResume)
    return SetPause(work, request);
  if (request.command >= Command::kMove) return StartCopy(work, config.name, request, again);
  if (request.command == Command::kRetire) return StartRetiring(work, config, request, again);
  StartOnNodes(work, config, request, again);
}

// A refusal for one node is a refusal for all, so that nothing is half done.
void RequestReconciler::StartRetiring(Work& work, const state::OwnConfig& config,
                                      const state::Request& request, bool again) {
  in_.cluster.Relist(work.caller.Token(), [=, this, &work](const Result<void>& listed) {
    const auto& store = in_.cluster.Store();
    std::vector<std::string> reasons;
    if (!listed) reasons.push_back("cannot list the cluster: " + listed.error().message);
    std::set<state::NodeId> nodes;
    for (const auto& name : request.nodes) {
      const auto found = ResolveTarget(store, Named{name});
      if (const auto* refusal = std::get_if<Refused>(&found)) {
        reasons.push_back(refusal->message);
      } else if (const auto& id = std::get<state::NodeId>(found);
                 !again || !store.Find(id)->records.retired) {
        nodes.insert(id);
      }
    }
    const auto check = [=, cluster = store.Snap()] {
      if (!reasons.empty() || nodes.empty()) return reasons;
      auto rest = request;
      rest.nodes.clear();
      for (const auto& id : nodes) rest.nodes.push_back(id.text);
      return planning::PlanRetirement(state::Store(cluster), rest).obstacles;
    };
    Compute(in_.loop, check, work.caller.Token(), [=, this, &work](const auto& refusals) {
      if (refusals.empty()) return StartOnNodes(work, config, request, again);
      for (std::size_t i = 0; i < request.nodes.size(); ++i)
        Tell(work, i, {{"error", refusals.front()}});
    });
  });
}

void RequestReconciler::StartOnNodes(Work& work, const state::OwnConfig& config,
                                     const state::Request& request, bool again) {
  const auto options = planning::OptionsOf(request);
  for (std::size_t i = 0; i < request.nodes.size(); ++i) {
    const Named node{request.nodes[i]};
    const auto reply = [this, &work, i](const auto& answer) { Tell(work, i, AnswerJson(answer)); };
    if (request.command == Command::kUndrain) {
      in_.control.Undrain(node, work.caller.Token(), reply);
      continue;
    }
    // Draining an empty node again would report a success, whatever the first drain came to.
    const auto found = ResolveTarget(in_.cluster.Store(), node);
    const auto* id = std::get_if<state::NodeId>(&found);
    auto earlier = again && id != nullptr
                       ? AnswerToDrain(in_.history.History(), *id, config.created)
                       : std::nullopt;
    if (earlier) {
      Tell(work, i, std::move(*earlier));
    } else {
      in_.control.Drain(node, options, work.caller.Token(), reply);
    }
  }
}

void RequestReconciler::SetPause(Work& work, const state::Request& request) {
  const bool paused = request.command == Command::kPause;
  const auto until =
      request.pause_for ? std::optional(in_.loop.WallNow() + *request.pause_for) : std::nullopt;
  const auto edit = [=](state::Pacing& pacing) {
    pacing.paused = paused;
    pacing.paused_until = until;
  };
  in_.pacing.Edit(edit, work.caller.Token(), [=, this, &work](const Result<void>& stored) {
    if (!stored)
      return Tell(work, 0, {{"error", "that may not have been stored: " + stored.error().message}});
    const auto end = until ? json::value(FormatTimestamp(*until)) : nullptr;
    in_.events.Record({.kind = paused ? Event::Kind::kPaused : Event::Kind::kResumed,
                       .details = {{"until", end}}});
    Tell(work, 0, ToJson(PauseReport{paused, until}));
  });
}

void RequestReconciler::StartCopy(Work& work, const std::string& name,
                                  const state::Request& request, bool again) {
  in_.copy(name, request, work.caller.Token(), [=, this, &work](const auto& answer) {
    if (const auto* refusal = std::get_if<Refused>(&answer))
      return Tell(work, 0, {{"error", refusal->message}});
    const auto& copied = std::get<std::optional<CopyAnswer>>(answer);
    copied ? Tell(work, 0, ToJson(*copied)) : StartMove(work, request, again);
  });
}

// An earlier leader may have moved a task already, and a second one must not follow it.
void RequestReconciler::StartMove(Work& work, const state::Request& request, bool again) {
  if (again)
    return Tell(work, 0,
                {{"error",
                  "the controller changed meanwhile, so the task may or may not have moved; see "
                  "swarmctl events"}});
  const auto answer = in_.move({request.service, request.nodes.front(), request.to});
  const auto* number = std::get_if<PassNumber>(&answer);
  if (number == nullptr) return Tell(work, 0, AnswerJson(answer));
  work.pass = *number;
  Wake();
}

void RequestReconciler::StartPass(Work& work, bool again) {
  const auto answer = in_.control.Rebalance();
  const auto passes = in_.control.CurrentStatus().passes;
  if (const auto* number = std::get_if<PassNumber>(&answer)) {
    work.pass = *number;
  } else if (again && !passes.empty() && passes.front().exit_reason.empty()) {
    work.pass = passes.front().number;
  } else {
    return Tell(work, 0, AnswerJson(answer));
  }
  Wake();
}

void RequestReconciler::FollowPass(Work& work) {
  if (work.pass == 0 || work.finished) return;
  const auto status = in_.control.CurrentStatus();
  const auto pass = std::ranges::find(status.passes, work.pass, &Status::Pass::number);
  if (pass == status.passes.end()) return Tell(work, 0, {{"error", "the pass's result is lost"}});
  // A pass that a shutdown has ended is left for the next leader to run.
  if (pass->exit_reason.empty() || pass->exit_reason == "shutdown") return;
  Tell(work, 0, ToJson(*pass));
}

void RequestReconciler::Tell(Work& work, std::size_t index, json::object answer) {
  work.answers.at(index) = std::move(answer);
  if (std::ranges::any_of(work.answers, std::logical_not())) return;
  work.finished = in_.loop.Now();
  Wake();
}

state::Request RequestReconciler::WithNews(state::Request request, const Work& work) const {
  request.pass = work.pass;
  if (work.finished &&
      (in_.published() || in_.loop.Now() >= *work.finished + kLongestWaitToPublish)) {
    request.answers.emplace();
    for (const auto& answer : work.answers) request.answers->emplace_back(*answer);
  }
  return request;
}

bool RequestReconciler::Busy() const {
  return std::ranges::any_of(work_, [](const auto& entry) { return !!entry.second->finished; });
}

}  // namespace swarmctl::reconcilers
