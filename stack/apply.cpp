#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "stack/convergence.hpp"
#include "stack/registries.hpp"
#include "stack/run.hpp"

namespace swarmctl::stack {
namespace {

// A move that is open this long after its own deadline has no controller behind it.
constexpr Duration kMoveGrace = std::chrono::minutes(1);
// Swarm frees a port a moment after the write that gives it up.
constexpr Duration kPortPatience = std::chrono::seconds(5);
// "Not found" may also be the Engine's last word on a spec, so it earns only a few new plans.
constexpr int kReplansAfterRemoval = 3;
constexpr std::string_view kRemovedByOthers = "someone else has removed it";

class Applier {
 public:
  Applier(const compose::UnresolvedStack& stack, const ApplyOptions& options,
          const Registries& registries, Run& run)
      : stack_(stack), options_(options), registries_(registries), run_(run) {}

  Result<void> Apply() {
    auto plan = WriteUntilDone();
    if (!plan) return plan.error();
    if (!options_.detach) {
      if (auto converged = AwaitConvergence(); !converged) return converged;
    }
    if (options_.prune) return Remove(plan->unused, run_);
    for (const auto& step : plan->unused) {
      if (step.kind != Kind::kService) continue;
      WarnOnce(fmt::format("the service {} is not in the manifest; --prune removes it",
                           Quote(step.name)));
    }
    return {};
  }

 private:
  // Plans afresh whenever the cluster has moved on, so a write never rests on a stale read.
  Result<Plan> WriteUntilDone() {
    Error why;
    int removals = 0;
    do {
      const auto cluster = run_.engine.ReadCluster(run_.stack);
      if (!cluster) return cluster.error();
      auto plan = MakePlan(stack_, *cluster, options_, registries_, fingerprints_);
      if (!plan) return plan;
      if (auto allowed = AllErrors(plan->refusals); !allowed) return allowed.error();
      for (const auto& warning : plan->warnings) WarnOnce(warning);
      if (const auto* moving = FindOpenMove(*plan)) {
        why = {fmt::format("timed out while swarmctl was moving a task of {}", moving->name)};
        Tell(moving->name, "waiting for a move to end");
        continue;
      }
      const auto written = WriteAll(*plan, *cluster);
      if (written) return plan;
      why = written.error();
      const bool removed = why.kind == ErrorKind::kNotFound && ++removals <= kReplansAfterRemoval;
      if (why.kind != ErrorKind::kConflict && !removed) break;
    } while (run_.Again());
    return why;
  }

  const Step* FindOpenMove(const Plan& plan) {
    for (const auto& step : plan.steps) {
      if (step.action == Action::kKeep || !step.moving_until) continue;
      if (run_.engine.WallNow() < *step.moving_until + kMoveGrace) return &step;
      WarnOnce(fmt::format("a move of {} is long overdue, and is overwritten", step.name));
    }
    return nullptr;
  }

  Result<void> WriteAll(const Plan& plan, const Cluster& cluster) {
    std::vector<Step> in_the_way;
    std::ranges::copy_if(plan.steps, std::back_inserter(in_the_way), [](const Step& step) {
      return step.action == Action::kRemove || step.action == Action::kRecreate;
    });
    if (!in_the_way.empty()) {
      if (auto removed = Remove(in_the_way, run_); !removed) return removed;
    }
    for (const auto& step : plan.steps) {
      if (step.action == Action::kRemove) continue;
      const bool writes = step.action != Action::kKeep;
      if (auto written = writes ? Write(step) : Result<void>(); !written) return written;
      if (step.kind != Kind::kService || (!writes && watches_.contains(step.name))) continue;
      watches_.insert_or_assign(
          step.name, RolloutWatch(cluster.Find(step.kind, step.name), cluster.stack_tasks, writes));
    }
    const bool prunes = options_.prune && !plan.unused.empty();
    if (run_.done.empty() && !prunes) run_.progress("Nothing to change");
    return {};
  }

  Result<void> Write(const Step& step) {
    const bool update = step.action == Action::kUpdate;
    const auto give_up = run_.engine.Now() + kPortPatience;
    auto reply = Send(step);
    while (!reply &&
           reply.error().message.find("is already in use by service") != std::string::npos &&
           run_.engine.Now() < give_up && run_.Again()) {
      reply = Send(step);
    }
    if (!reply) {
      return Error{fmt::format("cannot {} the {} {}: {}", update ? "update" : "create",
                               Name(step.kind), Quote(step.name), reply.error().message),
                   reply.error().kind};
    }
    run_.progress(fmt::format("{} {} {}{}", update ? "Updated" : "Created", Name(step.kind),
                              step.name,
                              step.reason.empty() ? "" : " (" + Printable(step.reason) + ")"));
    for (const auto& warning : JsonView(*reply)["Warnings"].Strings()) WarnOnce(Printable(warning));
    if (!update) new_ids_[PendingId(step.kind, step.name)] = JsonView(*reply)["ID"].Text();
    run_.done.emplace_back(step).action = update ? Action::kUpdate : Action::kCreate;
    return {};
  }

  Result<json::value> Send(const Step& step) {
    json::value spec = step.spec;
    FillInIds(spec);
    auto headers = RegistryAuthHeader(step.registry_auth);
    if (step.action != Action::kUpdate) {
      return run_.engine.Call(
          {"POST", PathOf(step.kind) + "/create", {}, headers, std::move(spec)});
    }
    if (step.kind == Kind::kService) {
      return run_.engine.UpdateService(step.id, step.version, std::move(spec.as_object()), headers);
    }
    return run_.engine.Call({.method = "POST",
                             .path = PathOf(step.kind, step.id) + "/update",
                             .query = {{"version", std::to_string(step.version)}},
                             .body = std::move(spec)});
  }

  void FillInIds(json::value& value) const {
    if (auto* items = value.if_array()) {
      for (auto& item : *items) FillInIds(item);
    }
    if (!value.is_object()) return;
    for (auto& field : value.get_object()) {
      const bool id =
          field.key() == "SecretID" || field.key() == "ConfigID" || field.key() == "Config";
      const auto made = id ? new_ids_.find(JsonView(field.value()).String()) : new_ids_.end();
      if (made != new_ids_.end()) field.value() = made->second;
      FillInIds(field.value());
    }
  }

  Result<void> AwaitConvergence() {
    std::vector<std::string> errors;
    std::optional<Error> unreadable;
    // A read may fail while the managers hold an election.
    do {
      const auto looked = Look(errors);
      unreadable = looked ? std::nullopt : std::optional(looked.error());
    } while ((unreadable || !watches_.empty()) && run_.Again());
    if (unreadable && watches_.empty()) errors.push_back("timed out: " + unreadable->message);
    for (const auto& [name, watch] : watches_) {
      errors.push_back(fmt::format("{}: timed out: {}", name,
                                   unreadable ? unreadable->message : last_told_[name]));
    }
    return AllErrors(errors);
  }

  // Drops the watch of each service that has converged or failed.
  Result<void> Look(std::vector<std::string>& errors) {
    // Services first: the task that a pause or a rollback blames is then among the tasks.
    const auto services = run_.engine.List(Kind::kService, run_.stack);
    if (!services) return services.error();
    const auto stack_tasks = run_.engine.ReadTasks(run_.stack);
    if (!stack_tasks) return stack_tasks.error();
    for (auto watch = watches_.begin(); watch != watches_.end();) {
      const auto& name = watch->first;
      const auto service = services->find(name);
      const auto verdict =
          service == services->end()
              ? Verdict{Verdict::kFailed, std::string(kRemovedByOthers)}
              : watch->second.Observe(service->second, *stack_tasks, run_.engine.Now());
      if (verdict.state == Verdict::kKept) {
        WarnOnce(name + ": " + verdict.text);
      } else {
        Tell(name,
             verdict.state == Verdict::kConverged ? "converged, " + verdict.text : verdict.text);
      }
      if (verdict.state == Verdict::kFailed) errors.push_back(name + ": " + verdict.text);
      if (verdict.state == Verdict::kConverged) converged_[name] = service->second.Id();
      watch = verdict.state == Verdict::kWaiting ? std::next(watch) : watches_.erase(watch);
    }
    return watches_.empty() ? ConfirmConverged(errors) : Result<void>();
  }

  // A service may have been removed while others were awaited, or between the two reads of a look.
  Result<void> ConfirmConverged(std::vector<std::string>& errors) {
    const auto services = run_.engine.List(Kind::kService, run_.stack);
    if (!services) return services.error();
    for (const auto& [name, id] : converged_) {
      const auto service = services->find(name);
      if (service != services->end() && service->second.Id() == id) continue;
      errors.push_back(fmt::format("{}: {}", name, kRemovedByOthers));
    }
    return {};
  }

  void Tell(const std::string& service, const std::string& text) {
    if (std::exchange(last_told_[service], text) != text) run_.progress(service + ": " + text);
  }

  void WarnOnce(const std::string& warning) {
    if (warned_.insert(warning).second) run_.warn(warning);
  }

  const compose::UnresolvedStack& stack_;
  const ApplyOptions& options_;
  const Registries& registries_;
  Run& run_;
  Fingerprints fingerprints_;
  std::map<std::string, std::string> new_ids_;  // By PendingId.
  std::map<std::string, RolloutWatch> watches_;
  std::map<std::string, std::string> converged_;  // Their IDs, by name.
  std::map<std::string, std::string> last_told_;
  std::set<std::string> warned_;
};

}  // namespace

Result<void> Apply(const compose::UnresolvedStack& stack, const ApplyOptions& options,
                   const Registries& registries, Run& run) {
  return Applier(stack, options, registries, run).Apply();
}

}  // namespace swarmctl::stack
