#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "compose/image.hpp"
#include "planning/model/timing.hpp"
#include "stack/data/edits.hpp"
#include "stack/data/kept.hpp"
#include "stack/data/local_data.hpp"
#include "stack/plan/planning.hpp"
#include "stack/revisions/revision.hpp"
#include "stack/rollout/task_count.hpp"
#include "state/service.hpp"

namespace swarmctl::stack {
namespace {

// Pins the image to a digest, or leaves it as it runs now. `current` is empty for a new service.
void ChooseImage(json::object& spec, JsonView current, Planning& planning) {
  auto& task = ObjectAt(spec, "TaskTemplate");
  auto image = JsonView(task)["ContainerSpec"]["Image"].String();
  const auto running = current["TaskTemplate"]["ContainerSpec"]["Image"].Text();
  json::array platforms;
  const auto mode = planning.options.resolve_image;
  const bool ask = mode == ResolveImage::kAlways ||
                   (mode == ResolveImage::kChanged && !compose::SameImage(image, running));
  if (ask && !compose::IsImageId(image)) {
    if (const auto pin = planning.registries.pin(image)) {
      if (image.find('@') == std::string::npos) image += "@" + pin->digest;
      platforms = pin->platforms;
    } else {
      auto warning = fmt::format(
          "the image {} was not pinned to a digest, so nodes may run "
          "different builds of it: {}",
          Quote(image), pin.error().message);
      auto& warnings = planning.plan.warnings;
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
    }
  }
  if (compose::SameImage(image, running)) {
    image = running;
    platforms = current["TaskTemplate"]["Placement"]["Platforms"].Array();
  }
  ObjectAt(task, "ContainerSpec")["Image"] = image;
  if (!platforms.empty()) ObjectAt(task, "Placement")["Platforms"] = std::move(platforms);
}

// Swarm keeps a service's registry login but never shows it, so a label tells when to send it anew.
void ChooseRegistryAuth(const compose::Resource& wanted, JsonView current, Step& step,
                        Planning& planning) {
  const auto auth = planning.registries.auth(
      JsonView(wanted.spec)["TaskTemplate"]["ContainerSpec"]["Image"].String());
  if (!auth) return planning.Fail(wanted, auth.error().message);
  step.registry_auth = *auth;
  auto fingerprint = current["Labels"][kRegistryAuthLabel].String();
  if (!auth->empty() && !planning.fingerprints.Matches(fingerprint, *auth)) {
    // Services with one login share one fingerprint, so that it is hashed once.
    const auto& steps = planning.plan.steps;
    const auto twin = std::ranges::find(steps, *auth, &Step::registry_auth);
    fingerprint = twin == steps.end() ? planning.fingerprints.Make(step.name, *auth)
                                      : JsonView(twin->spec)["Labels"][kRegistryAuthLabel].String();
    if (current) step.reason = "sends the registry login";
  }
  if (!fingerprint.empty()) state::SetLabel(step.spec, kRegistryAuthLabel, fingerprint);
}

// Swarm restarts tasks for differences that mean nothing, such as null for {} or the order of
// mounts. So each part that means the same is sent back exactly as it is stored.
void ReuseEqualParts(Step& step, JsonView current) {
  const auto reuse = [&](json::object& into, JsonView from, std::string_view prefix,
                         std::string_view key) {
    const auto path = fmt::format("{}{}", prefix, key);
    if (std::ranges::any_of(step.fields,
                            [&](auto& field) { return field.path.starts_with(path); })) {
      return;
    }
    into.erase(key);
    if (from[key]) into[key] = from[key].Copy();
  };
  auto& task = ObjectAt(step.spec, "TaskTemplate");
  for (const auto* part :
       {"ContainerSpec", "Resources", "RestartPolicy", "Networks", "LogDriver", "ForceUpdate"}) {
    reuse(task, current["TaskTemplate"], "TaskTemplate.", part);
  }
  reuse(step.spec, current, "", "EndpointSpec");
}

void ForceNewTasks(const Live& service, Step& step) {
  ObjectAt(step.spec, "TaskTemplate")["ForceUpdate"] =
      service.Spec()["TaskTemplate"]["ForceUpdate"].Integer() + 1;
}

// Swarm keeps a task whose placement differs from its service's, as under a pin, and then does not
// look at its ports.
bool MayMissNewPorts(const Live& service, const Step& step, const StackTasks& stack_tasks) {
  const auto constraints = [](JsonView task) { return task["Placement"]["Constraints"].Strings(); };
  const auto differs = [&](const StackTask& task) {
    return constraints(task.Raw()["Spec"]) != constraints(JsonView(step.spec)["TaskTemplate"]);
  };
  const auto of_ports = [](const auto& field) { return field.path.starts_with("EndpointSpec."); };
  return std::ranges::any_of(step.fields, of_ports) &&
         (!DataNames(JsonView(step.spec)).empty() ||
          std::ranges::any_of(stack_tasks.Of(service), differs));
}

// The deadline in a move's label may leave out the time for which a replacement must stay up.
WallTime EndOfMove(const Live& live, const state::MoveRecord& record,
                   const StackTasks& stack_tasks) {
  const auto service = state::DecodeService(JsonView(live.raw)).value();
  // A pin that is coming off still has the deadline of whoever wrote it.
  if (record.kind == state::MoveKind::kPin) return std::max(record.deadline, service.updated);
  const auto soak = planning::SoakTime(service);
  auto end = record.deadline + soak;
  for (const auto& task : stack_tasks.Of(live)) {
    // The replacements of a later batch begin their soak after that.
    if (task.Wanted() && task.created > record.proven_until.value_or(WallTime::max())) {
      end = std::max(end, task.changed + soak);
    }
  }
  return end;
}

// A tag may have been given to another build since, and nothing in Swarm would show it.
void WarnOfSharedTag(const Step& step, JsonView current, Planning& planning) {
  const auto image = JsonView(step.spec)["TaskTemplate"]["ContainerSpec"]["Image"].Text();
  const auto running = current["TaskTemplate"]["ContainerSpec"]["Image"].Text();
  if (compose::IsImageId(image) || image != running.substr(0, running.find('@'))) return;
  auto warning = fmt::format(
      "the image {} does not go back: both releases use that tag, and the earlier was not pinned "
      "to a digest. If it has been built again since, the new build still runs; give each build a "
      "tag of its own",
      Quote(image));
  auto& warnings = planning.plan.warnings;
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
}

// Makes an update of a service that does not differ, if that would give it another try.
void RetryIfStuck(const Live& service, Step& step, const StackTasks& stack_tasks) {
  const auto count = CountTasks(service, stack_tasks, step.must_complete);
  if (count.Enough()) return;
  const bool job = IsJob(service.Spec());
  if (count.gave_up && count.running + count.unsettled == 0) {
    step.action = Action::kUpdate;
    step.reason = "runs it again, as it has failed";
    // Any write runs a job again.
    if (!job) ForceNewTasks(service, step);
  } else if (JsonView(service.raw)["UpdateStatus"]["State"].Text().ends_with("paused")) {
    step.action = Action::kUpdate;
    step.reason = "resumes its paused rollout";
  }
}

}  // namespace

Step PlanService(const compose::Resource& wanted, Planning& planning) {
  const auto* live = planning.cluster.Find(Kind::kService, wanted.name);
  Step step{.action = Action::kCreate, .name = wanted.name};
  json::value owners;
  const auto& stack_tasks = planning.cluster.stack_tasks;
  if (live != nullptr && planning.CheckOwner(wanted, *live)) {
    const auto spec = WithoutEdits(*live);
    const auto move = state::ReadMove(JsonView(live->raw));
    if (!spec || !move) {
      planning.Fail(wanted,
                    "the live service's " + (spec ? move.error() : spec.error()).message +
                        "; upgrade swarmctl, or remove it with docker service update --label-rm");
      return step;
    }
    step = Keep(*live);
    owners = *spec;
    if (IsBeingMoved(*live)) step.moving_until = EndOfMove(*live, (*move)->record, stack_tasks);
  }
  const JsonView current(owners);
  step.spec = wanted.spec;
  step.must_complete = wanted.must_complete;
  if (!planning.options.restoring) ChooseImage(step.spec, current, planning);
  ChooseRegistryAuth(wanted, current, step, planning);
  if (!current) return step;
  if (planning.options.restoring) WarnOfSharedTag(step, current, planning);

  const auto mode = ModeOf(JsonView(step.spec));
  if (planning.options.keep_replicas && mode == "Replicated" && ModeOf(current) == mode) {
    step.spec["Mode"] = current["Mode"].Copy();
  }
  const auto& networks = planning.cluster.network_names;
  step.fields = Compare(ServiceFields(current, networks),
                        ServiceFields(JsonView(step.spec), networks), planning.options.show_env);
  const bool new_login = std::erase_if(step.fields, [](const FieldChange& field) {
                           return field.path == fmt::format("Labels[{}]", kRegistryAuthLabel);
                         }) > 0;

  const auto& steps = planning.plan.steps;
  const auto replaced = std::ranges::find_if(steps, [&](const Step& other) {
    return other.kind == Kind::kNetwork && other.action == Action::kRecreate &&
           IsAttached(*live, other.id);
  });
  if (ModeOf(current) != mode) {
    step.action = Action::kRecreate;
    step.reason = "Swarm cannot change a service's mode";
  } else if (replaced != steps.end()) {
    step.action = Action::kRecreate;
    step.reason = fmt::format("its network {} is recreated", replaced->name);
  } else if (!step.fields.empty() || new_login) {
    step.action = Action::kUpdate;
    if (mode.ends_with("Job") && step.reason.empty()) step.reason = "runs the job again";
  }
  if (step.action != Action::kRecreate) ReuseEqualParts(step, current);
  if (step.action == Action::kUpdate && MayMissNewPorts(*live, step, stack_tasks)) {
    ForceNewTasks(*live, step);
  }
  if (step.action != Action::kRecreate && FindSpoiledTask(*live, planning.cluster)) {
    step.action = Action::kUpdate;
    step.reason = "replaces a task whose start a change of leader interrupted";
    ForceNewTasks(*live, step);
  }
  if (step.action == Action::kKeep && IsHeldStopped(*live)) {
    step.action = Action::kUpdate;
    step.reason = "starts it again, as it was stopped for an update";
  }
  if (step.action == Action::kKeep && !step.moving_until && !FindKept(*live, stack_tasks)) {
    RetryIfStuck(*live, step, stack_tasks);
  }
  if (step.action != Action::kKeep && IsMidRun(*live, stack_tasks, step.must_complete)) {
    // A job that nothing waits for may run for days, and its owner has asked for the change.
    step.awaits_run = step.must_complete || planning.options.restoring;
    if (!step.awaits_run) {
      planning.plan.warnings.push_back(
          fmt::format("the job {} is still running, and this change stops it", Quote(step.name)));
    }
  }
  // A copy may take hours, which is too long to wait for.
  if (const auto move = state::ReadMove(JsonView(live->raw));
      step.action != Action::kKeep && move && *move && !(*move)->record.copy.empty()) {
    planning.plan.refusals.push_back(fmt::format(
        "the service {0} cannot be deployed while a copy holds it; wait for that to end, or end it "
        "with `swarmctl move {0} --cancel`",
        Printable(step.name)));
  }
  // The stored login goes with the old service.
  if (step.action == Action::kRecreate && step.registry_auth.empty()) {
    state::EraseLabel(step.spec, kRegistryAuthLabel);
  }
  return step;
}

}  // namespace swarmctl::stack
