#include "stack/history.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "base/text.hpp"

namespace swarmctl::stack {
namespace {

// However many applies fail in a row, these are not pushed out.
constexpr std::size_t kGoodRevisionsKept = 3;
constexpr std::size_t kMostChangedNamed = 20;

bool Holds(const Revision* revision, const Contents& contents, const PlanOptions& options) {
  return revision != nullptr && revision->contents &&
         SameContents(*revision->contents, contents, options);
}

// Whether each service is as that run found it or as it meant to leave it. If not, someone has
// changed the stack since, and going back to its base would undo their work too.
bool IsPartWayThrough(const Revision& revision, const History& history, const Contents& live,
                      const PlanOptions& options) {
  if (!revision.base) return true;
  const auto* base = history.Find(*revision.base);
  if (*revision.base != 0 && (base == nullptr || !base->contents)) return false;
  const auto from_base = FindDrift(live, base != nullptr ? *base->contents : Contents(), options);
  return std::ranges::none_of(FindDrift(live, *revision.contents, options), [&](const Step& step) {
    // A service is absent for a moment while it is recreated.
    return step.action != Action::kCreate &&
           std::ranges::count(from_base, step.name, &Step::name) > 0;
  });
}

std::vector<std::string> ChangedServices(const Contents& before, const Contents& after) {
  std::vector<std::string> names;
  for (const auto& step : FindDrift(before, after)) {
    if (names.size() < kMostChangedNamed) names.push_back(step.name);
  }
  return names;
}

std::vector<Revision> ChooseDropped(const History& history, const Recording& recording) {
  auto count = history.revisions.size() + (recording.found ? 2 : 1);
  auto good = static_cast<std::size_t>(std::ranges::count_if(history.revisions, &Revision::Good));
  std::vector<Revision> dropped;
  for (const auto& old : history.revisions) {
    if (count <= kMostRevisions) break;
    const bool among_last_good = old.Good() && good-- <= kGoodRevisionsKept;
    if (among_last_good || old.outcome == Revision::kUnreadable ||
        old.number == recording.revision->base || old.number == recording.revision->restores) {
      continue;
    }
    dropped.push_back(old);
    --count;
  }
  return dropped;
}

// The revision whose contents a rollback, or a chain of them, brought back.
std::int64_t OriginOf(const Revision& revision, const History& history) {
  if (revision.restores == 0 || revision.restores >= revision.number) return revision.number;
  const auto* restored = history.Find(revision.restores);
  return restored == nullptr ? revision.restores : OriginOf(*restored, history);
}

Result<std::int64_t> PreviousRelease(const History& history) {
  const auto& last = history.revisions.back();
  if (last.restores != 0 && !last.Good()) return last.restores;
  if (last.outcome == Revision::kUndone || last.outcome == Revision::kUnreadable) {
    return Error{fmt::format("the last revision, {}, is {}; name the one to go to with --to",
                             last.number, Name(last.outcome))};
  }
  const auto origin = OriginOf(last, history);
  for (auto older = history.revisions.rbegin(); older != history.revisions.rend(); ++older) {
    if (older->number >= origin || !older->Good()) continue;
    if (!last.Good() || !last.contents || !Holds(&*older, *last.contents, {})) return older->number;
  }
  return Error{"no earlier revision is known to have worked; name one with --to"};
}

}  // namespace

const Revision* History::Find(std::int64_t number) const {
  const auto found = std::ranges::find(revisions, number, &Revision::number);
  return found == revisions.end() ? nullptr : &*found;
}

const Revision* History::Current() const {
  if (revisions.empty()) return nullptr;
  const auto& last = revisions.back();
  return last.outcome == Revision::kUndone ? Find(last.base.value_or(0)) : &last;
}

History ReadHistory(std::string_view stack, const Cluster& cluster) {
  History history;
  for (const auto& [name, config] : cluster.configs) {
    if (auto revision = DecodeRevision(stack, config))
      history.revisions.push_back(std::move(*revision));
  }
  std::ranges::sort(history.revisions, {}, &Revision::number);
  return history;
}

Recording PlanRecording(std::string_view stack, const Cluster& cluster, const Plan& plan,
                        const PlanOptions& options, std::int64_t restores) {
  const auto history = ReadHistory(stack, cluster);
  const auto* current = history.Current();
  const auto live = LiveContents(stack, cluster);
  auto wanted = PlannedContents(stack, cluster, plan, options.prune);
  const bool same = Holds(current, wanted, options);
  if (same && current->outcome == Revision::kUnfinished && current == &history.revisions.back() &&
      IsPartWayThrough(*current, history, live, options)) {
    return {.revision = *current};
  }
  const bool writes = ChangesAnything(plan, options);
  if (!writes && (history.revisions.empty() || (same && current->Good()))) return {};

  auto number = history.revisions.empty() ? 0 : history.revisions.back().number;
  const auto next_number = [&] {
    // Docker's CLI lets a stack file take one of our names.
    do ++number;
    while (cluster.Find(Kind::kConfig, RevisionName(stack, number)) != nullptr);
    return number;
  };
  Recording recording;
  Revision revision{.stack = std::string(stack),
                    .cause = restores == 0 ? Revision::kApply : Revision::kRollback,
                    .restores = restores,
                    .keep_replicas = options.keep_replicas,
                    .changed = ChangedServices(live, wanted)};
  if (!writes && same) {
    // The last run failed or timed out, and its services may have come up since.
    recording.revision = *current;
    recording.revision->base.reset();
    return recording;
  }
  const auto* before_current =
      current == nullptr ? nullptr : history.Find(current->base.value_or(0));
  if (!writes) {
    revision.base.reset();
  } else if (live.services.empty()) {
    revision.base = 0;
  } else if (Holds(current, live, options)) {
    revision.base = current->number;
  } else if (Holds(before_current, live, options)) {
    revision.base = before_current->number;
  } else {
    const bool sound = current == nullptr || current->Good();
    const bool comparable = current != nullptr && current->contents;
    recording.found = {
        .stack = std::string(stack),
        .number = next_number(),
        .cause = Revision::kFound,
        .outcome = sound ? Revision::kUnwatched : Revision::kFailed,
        .keep_replicas = options.keep_replicas,
        .changed = ChangedServices(comparable ? *current->contents : Contents(), live),
        .contents = live};
    revision.base = number;
  }
  revision.number = next_number();
  revision.contents = std::move(wanted);
  recording.revision = std::move(revision);
  recording.dropped = ChooseDropped(history, recording);
  return recording;
}

std::string WhyNotRestorable(const Revision& revision, const Cluster& cluster,
                             const std::vector<Step>& removed) {
  if (!revision.contents) return revision.contents.error().message;
  const auto missing = FindMissing(*revision.contents, cluster, removed);
  if (missing.empty()) return "";
  return fmt::format("{} {} gone", fmt::join(missing, " and "), missing.size() == 1 ? "is" : "are");
}

std::vector<std::string> WarnOfLostRevisions(std::string_view stack, const Cluster& cluster,
                                             const std::vector<Step>& removed) {
  std::vector<std::string> warnings;
  if (removed.empty()) return warnings;
  for (const auto& revision : ReadHistory(stack, cluster).revisions) {
    const auto why = WhyNotRestorable(revision, cluster, removed);
    if (why.empty() || !WhyNotRestorable(revision, cluster).empty()) continue;
    warnings.push_back(
        fmt::format("after --prune, revision {} cannot be restored: {}", revision.number, why));
  }
  return warnings;
}

Result<Revision> ChooseRollback(std::string_view stack, const Cluster& cluster,
                                std::optional<std::int64_t> to) {
  const auto history = ReadHistory(stack, cluster);
  if (history.revisions.empty()) {
    return Error{fmt::format("the stack {} has no revision yet", Quote(stack))};
  }
  const auto number = to ? Result<std::int64_t>(*to) : PreviousRelease(history);
  if (!number) return number.error();
  const auto* revision = history.Find(*number);
  if (revision == nullptr) {
    return Error{fmt::format("the stack {} has no revision {}; `swarmctl stack history` lists them",
                             Quote(stack), *number)};
  }
  if (const auto why = WhyNotRestorable(*revision, cluster); !why.empty()) {
    return Error{fmt::format("revision {} cannot be restored: {}", *number, why)};
  }
  return *revision;
}

std::vector<Step> PlanForgetting(std::string_view stack, const Cluster& cluster) {
  std::vector<Step> steps;
  for (const auto& revision : ReadHistory(stack, cluster).revisions) {
    steps.push_back({.kind = Kind::kConfig,
                     .action = Action::kRemove,
                     .name = RevisionName(stack, revision.number),
                     .id = revision.id});
  }
  return steps;
}

}  // namespace swarmctl::stack
