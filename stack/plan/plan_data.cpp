#include <fmt/core.h>
#include <algorithm>

#include "base/text.hpp"
#include "clients/base64.hpp"
#include "stack/plan/planning.hpp"
#include "state/labels.hpp"

namespace swarmctl::stack {
namespace {

constexpr std::size_t kLongestDataName = 64;

// "NAME.v2". A long name loses its end to make room.
std::string VersionName(std::string_view plain, std::int64_t number) {
  const auto suffix = fmt::format(".v{}", number);
  return std::string(plain.substr(0, kLongestDataName - suffix.size())) + suffix;
}

// The stack's versions of one secret or config, the newest first.
using Versions = std::map<std::int64_t, const Live*, std::greater<>>;

Versions FindVersions(Kind kind, const compose::Resource& wanted, Planning& planning) {
  Versions versions;
  // One that belongs to no stack is adopted, as docker stack deploy would.
  if (const auto* first = planning.cluster.Find(kind, wanted.name);
      first != nullptr && (first->Owner().empty() || planning.CheckOwner(wanted, *first))) {
    versions[1] = first;
  }
  for (const auto& [name, live] : planning.cluster.All(kind)) {
    if (live.Label(kVersionOfLabel) != wanted.name || live.Owner() != planning.stack.name) continue;
    const auto number = ParseInteger(name.substr(name.rfind('v') + 1)).value_or(0);
    if (number > 1 && number < INT32_MAX) versions[number] = &live;
  }
  return versions;
}

bool IsInUse(const Live& data, const Planning& planning) {
  const bool secret = data.kind == Kind::kSecret;
  const auto id = data.Id();
  for (const auto& [name, service] : planning.cluster.services) {
    const auto container = service.Spec()["TaskTemplate"]["ContainerSpec"];
    for (const auto use : container[secret ? "Secrets" : "Configs"].Items()) {
      if (use[secret ? "SecretID" : "ConfigID"].Text() == id) return true;
    }
  }
  return false;
}

// Only labels can be changed in place.
std::vector<FieldChange> FixedChanges(const Live& live, const compose::Resource& wanted) {
  auto changes = Compare(DataFields(live.Spec()), DataFields(JsonView(wanted.spec)));
  std::erase_if(changes, [](const auto& change) { return change.path.starts_with("Labels["); });
  return changes;
}

enum class Match { kSame, kDifferent, kUnknown };

Match CompareData(const Live& live, const compose::Resource& wanted, Fingerprints& fingerprints) {
  const auto verdict = [](bool same) { return same ? Match::kSame : Match::kDifferent; };
  if (!FixedChanges(live, wanted).empty()) return Match::kDifferent;
  if (wanted.spec.contains("Driver")) return Match::kSame;
  if (live.kind == Kind::kConfig) {
    return verdict(live.Spec()["Data"].Text() == clients::EncodeBase64(wanted.data));
  }
  const auto fingerprint = live.Label(kFingerprintLabel);
  if (!Fingerprints::IsReadable(fingerprint)) return Match::kUnknown;
  return verdict(fingerprints.Matches(fingerprint, wanted.data));
}

Step Reuse(const Live& live, const compose::Resource& wanted) {
  Step step = Keep(live);
  step.spec = live.Spec().Object();
  step.spec["Labels"] = wanted.spec.at("Labels");
  for (const auto label : {kVersionOfLabel, kFingerprintLabel}) {
    if (!live.Label(label).empty()) state::SetLabel(step.spec, label, live.Label(label));
  }
  step.fields = Compare(DataFields(live.Spec()), DataFields(JsonView(step.spec)));
  if (!step.fields.empty()) step.action = Action::kUpdate;
  return step;
}

Step NewVersion(Kind kind, const compose::Resource& wanted, const Versions& versions,
                Planning& planning) {
  Step step{.kind = kind, .action = Action::kCreate, .name = wanted.name, .spec = wanted.spec};
  if (!versions.empty()) {
    const auto& defined = kind == Kind::kSecret ? planning.stack.secrets : planning.stack.configs;
    const auto taken = [&](const std::string& name) {
      return planning.cluster.Find(kind, name) != nullptr ||
             std::ranges::count(defined, name, &compose::Resource::name) > 0 ||
             std::ranges::any_of(planning.plan.steps, [&](const Step& other) {
               return other.kind == kind && other.name == name;
             });
    };
    auto [number, newest] = std::pair<std::int64_t, const Live*>(*versions.begin());
    do step.name = VersionName(wanted.name, ++number);
    while (taken(step.name));
    step.spec["Name"] = step.name;
    state::SetLabel(step.spec, kVersionOfLabel, wanted.name);
    step.fields = FixedChanges(*newest, wanted);
    step.reason = "replaces " + newest->Name();
  }
  if (wanted.spec.contains("Driver")) return step;
  step.spec["Data"] = clients::EncodeBase64(wanted.data);
  if (kind == Kind::kSecret) {
    state::SetLabel(step.spec, kFingerprintLabel,
                    planning.fingerprints.Make(PendingId(kind, step.name), wanted.data));
  }
  return step;
}

}  // namespace

Step PlanData(Kind kind, const compose::Resource& wanted, Planning& planning) {
  const auto versions = FindVersions(kind, wanted, planning);
  for (const auto& [number, live] : versions) {
    // Each comparison of a secret is slow on purpose, so retired versions are not tried.
    const bool newest = number == versions.begin()->first;
    if (!newest && !IsInUse(*live, planning)) continue;
    const auto match = CompareData(*live, wanted, planning.fingerprints);
    if (match == Match::kSame) return Reuse(*live, wanted);
    if (match == Match::kUnknown && newest && !planning.options.rotate_secrets) {
      planning.plan.warnings.push_back(
          fmt::format("the secret {} was made by another tool, so its data cannot be compared and "
                      "is left as it is; --rotate-secrets replaces it",
                      Quote(live->Name())));
      return Reuse(*live, wanted);
    }
  }
  return NewVersion(kind, wanted, versions, planning);
}

}  // namespace swarmctl::stack
