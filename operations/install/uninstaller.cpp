#include "operations/install/uninstaller.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "operations/install/containers.hpp"
#include "operations/install/images.hpp"
#include "operations/install/installed.hpp"
#include "operations/install/removal.hpp"
#include "stack/plan/output.hpp"

namespace swarmctl::operations::install {
namespace {

// A node removes a task's container a moment after the task, and its image is in use until then.
constexpr Duration kImagePatience = std::chrono::seconds(30);

std::string RollbackWarning(const RemovalPlan& plan) {
  return fmt::format(
      "only swarmctl has the previous release of {}; without it, `docker service rollback` stays "
      "on the present release until the next deploy",
      fmt::join(plan.rollbacks, ", "));
}

Error Refusal(const Obstacles& obstacles, std::string advice) {
  auto lines = obstacles.lasting;
  lines.insert(lines.end(), obstacles.passing.begin(), obstacles.passing.end());
  lines.push_back(std::move(advice));
  return stack::AllErrors(lines).error();
}

class Uninstaller {
 public:
  Uninstaller(const UninstallRequest& request, const Managers& managers, Report& report)
      : request_(request),
        managers_(managers),
        report_(report),
        run_(report.StartRun(managers.Swarm(), request.timeout)) {}

  Result<void> Run() {
    if (auto looked = Look(); !looked) return looked;
    if (auto possible = CheckObstaclesCanPass(); !possible) return possible;
    if (auto listed = ListImages(); !listed) return listed;
    const auto changes = Describe();
    WarnOfWhatIsLost();
    if (request_.dry_run || changes.empty()) {
      Preview(changes);
      return {};
    }
    if (!request_.yes && !report_.Confirm(changes, "Remove swarmctl from this Swarm?")) {
      return Error{"cancelled; nothing was removed"};
    }
    // The time that the question stood is not part of the wait.
    run_.deadline = run_.engine.Now() + request_.timeout;
    auto removed = RemoveAll();
    report_.Changed(run_.done);
    if (!removed) return removed;
    WarnOfWhatStays();
    report_.SayText(
        "swarmctl is removed. On each worker, run `sudo systemctl disable --now swarmctl-worker`,\n"
        "or every shutdown waits for a controller. Delete its snitch too, if it had one.\n");
    return {};
  }

 private:
  Result<void> Look() {
    auto cluster = stack::ReadCluster(run_.engine, kStack);
    if (!cluster) return cluster.error();
    auto tasks = run_.engine.ListDecoded("/tasks", state::DecodeTask);
    if (!tasks) return tasks.error();
    auto nodes = ReadNodes(run_.engine);
    if (!nodes) return nodes.error();
    std::vector<state::Service> services;
    for (const auto& [name, live] : cluster->services) {
      auto service = state::DecodeService(JsonView(live.raw));
      if (!service) return service.error();
      services.push_back(std::move(*service));
    }
    const state::Store store(std::move(*nodes), std::move(services), std::move(*tasks));
    obstacles_ = FindObstacles(*cluster, store);
    plan_ = PlanUninstall(*cluster, store);
    controller_runs_ = !NodesRunningIt(*cluster).empty();
    return {};
  }

  Result<void> CheckObstaclesCanPass() const {
    if (!obstacles_.lasting.empty()) return Refusal(obstacles_, "nothing was removed");
    if (obstacles_.Empty() || controller_runs_) return {};
    return Refusal(obstacles_,
                   "nothing was removed, and no controller runs to finish that; `swarmctl install` "
                   "starts one");
  }

  Result<void> ListImages() {
    for (const auto& manager : managers_.reached) {
      const auto names = ListOwnImages(*manager.engine);
      if (!names) return Error{fmt::format("{}: {}", manager.hostname, names.error().message)};
      for (const auto& name : *names) images_.emplace_back(&manager, name);
    }
    return {};
  }

  std::string Describe() const {
    auto text = StepsAsText(plan_.services) + StepsAsText(plan_.marked);
    for (const auto& node : plan_.nodes) {
      text += fmt::format("update node {} (drops our labels{})\n", Printable(node.hostname),
                          node.undrains ? ", and undoes the drain that it asked for" : "");
    }
    text += StepsAsText(plan_.objects);
    for (const auto& [manager, name] : images_) {
      text += fmt::format("remove image {} from {}\n", Printable(name), manager->hostname);
    }
    return text;
  }

  void Preview(const std::string& changes) {
    for (const auto& work : obstacles_.passing) report_.Say("wait while " + work);
    report_.SayText(changes.empty() ? "Nothing to remove\n" : changes);
    for (const auto* steps : {&plan_.services, &plan_.marked, &plan_.objects}) {
      report_.Changed(*steps);
    }
    for (const auto& node : plan_.nodes) report_.Changed("update", "node", node.hostname);
    for (const auto& [on, name] : images_) report_.Changed("remove", "image", name, on->hostname);
    WarnOfWhatStays();
  }

  void WarnOfWhatIsLost() {
    if (!plan_.rollbacks.empty()) report_.Warn(RollbackWarning(plan_));
    for (const auto& name : plan_.unpinned) {
      report_.Warn(fmt::format(
          "the service {} is no longer protected once its pin is off: Swarm may start it on a node "
          "without its data. A placement constraint of your own prevents that",
          Quote(name)));
    }
    if (!plan_.split.empty()) {
      report_.Warn(
          fmt::format("only swarmctl knows which node has the true copy of the data of {}; "
                      "`swarmctl data` shows "
                      "it until then",
                      fmt::join(plan_.split, ", ")));
    }
  }

  void WarnOfWhatStays() {
    for (const auto& reason : plan_.left) report_.Warn(reason);
    if (const auto others = managers_.Unreached(); !others.empty()) {
      report_.Warn(
          fmt::format("any image that install loaded stays on {}; run this again with "
                      "--manager for each",
                      Hostnames(others)));
    }
  }

  Result<void> RemoveAll() {
    if (auto idle = AwaitIdle(); !idle) return idle;
    if (auto stopped = Remove(plan_.services, run_); !stopped) return stopped;
    // Work may have begun since the last look. A controller that stops ends it if it can.
    if (auto looked = Look(); !looked) return looked;
    if (!obstacles_.Empty()) {
      return Refusal(obstacles_,
                     "the controller stopped with that open, so the tokens and saved specs were "
                     "kept; `swarmctl install`, with your settings, starts one that finishes it");
    }
    if (auto cleaned = CleanLabels(); !cleaned) return cleaned;
    std::vector<std::string> errors;
    if (auto gone = Remove(plan_.objects, run_); !gone) errors.push_back(gone.error().message);
    for (const auto& [manager, name] : images_) {
      if (const auto gone = RemoveImage(*manager, name); !gone) {
        errors.push_back(fmt::format("cannot remove the image {} from {}: {}", name,
                                     manager->hostname, gone.error().message));
      }
    }
    return stack::AllErrors(errors);
  }

  Result<void> AwaitIdle() {
    std::set<std::string> told;
    do {
      if (auto looked = Look(); !looked) return looked;
      if (auto possible = CheckObstaclesCanPass(); !possible) return possible;
      if (obstacles_.Empty()) return {};
      for (const auto& work : obstacles_.passing) {
        if (told.insert(work).second) report_.Say("Waiting while " + work);
      }
    } while (run_.Again());
    return Refusal(obstacles_, "timed out; nothing was removed");
  }

  // A label takes two writes to leave both specs of a service, and a write may meet a newer
  // version. So this plans afresh until nothing is left to write.
  Result<void> CleanLabels() {
    while (!plan_.marked.empty() || !plan_.nodes.empty()) {
      for (const auto& step : plan_.marked) {
        const auto reply = run_.engine.UpdateService(step.id, step.version, step.spec, {});
        if (auto noted = NoteCleaning(WithoutValue(reply), "service", step.name); !noted)
          return noted;
      }
      for (const auto& node : plan_.nodes) {
        if (auto noted = NoteCleaning(CleanNode(node.id), "node", node.hostname); !noted) {
          return noted;
        }
      }
      if (!run_.Again()) return Error{"timed out while removing our labels"};
      if (auto looked = Look(); !looked) return looked;
    }
    return {};
  }

  Result<void> NoteCleaning(const Result<void>& reply, std::string_view kind,
                            const std::string& name) {
    if (reply) {
      report_.Say(fmt::format("Removing our labels from {} {}", kind, name));
      report_.Changed("update", kind, name);
    } else if (const auto why = reply.error();
               why.kind != ErrorKind::kConflict && why.kind != ErrorKind::kNotFound) {
      return Error{fmt::format("cannot update the {} {}: {}", kind, Quote(name), why.message)};
    }
    return {};
  }

  Result<void> CleanNode(const state::NodeId& id) {
    return run_.engine.UpdateSpec("/nodes/" + clients::PercentEncode(id.text),
                                  [](JsonView node) -> clients::BlockingEngine::Edited {
                                    auto spec = CleanNodeSpec(node);
                                    if (!spec) return spec.error();
                                    return std::optional(std::move(*spec));
                                  });
  }

  Result<void> RemoveImage(const Manager& manager, const std::string& name) {
    report_.Say(fmt::format("Removing image {} from {}", name, manager.hostname));
    if (auto removed = RemoveHelperContainer(*manager.engine); !removed) return removed;
    const clients::EngineCall call{"DELETE", "/images/" + clients::PercentEncode(name)};
    const auto give_up = run_.engine.Now() + kImagePatience;
    auto reply = manager.engine->Call(call);
    // The Engine answers "in use" with the status that means "exists" elsewhere.
    while (!reply && reply.error().kind == ErrorKind::kExists && run_.engine.Now() < give_up &&
           run_.Again()) {
      reply = manager.engine->Call(call);
    }
    if (!reply && reply.error().kind != ErrorKind::kNotFound) return reply.error();
    report_.Changed("remove", "image", name, manager.hostname);
    return {};
  }

  const UninstallRequest& request_;
  const Managers& managers_;
  Report& report_;
  stack::Run run_;
  // As of the last look.
  Obstacles obstacles_;
  RemovalPlan plan_;
  bool controller_runs_ = false;
  std::vector<std::pair<const Manager*, std::string>> images_;
};

}  // namespace

Result<void> Uninstall(const UninstallRequest& request, const Managers& managers, Report& report) {
  return Uninstaller(request, managers, report).Run();
}

}  // namespace swarmctl::operations::install
