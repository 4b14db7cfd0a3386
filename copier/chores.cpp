#include "copier/chores.hpp"

#include "copier/errors.hpp"
#include "copier/place.hpp"
#include "copier/reporter.hpp"

namespace swarmctl::copier {
namespace {

state::CopyReport DoneWith(const Usage& usage) {
  return {.phase = Phase::kDone,
          .files = static_cast<std::int64_t>(usage.files),
          .bytes = static_cast<std::int64_t>(usage.bytes)};
}

state::CopyReport DeleteEverywhere(const std::vector<Place>& places, const std::string& name) {
  Usage removed;
  for (const Place& place : places) {
    RemoveTree(*place.top, name.c_str(), &removed);
    Must(fsync(*place.top), "save", place.name);
  }
  return DoneWith(removed);
}

// The folder gets its final name only when it is complete, so a repeat can tell whether what it
// finds at the top is left over or has come since.
void SetPlaceAside(const Place& place, const std::string& old) {
  const int top = *place.top;
  if (StatAt(top, old.c_str())) return;
  const auto partial = old + ".partial";
  auto names = NamesIn(top);
  std::erase_if(names, [&](const auto& name) { return !IsServiceData(top, name.c_str()); });
  if (names.empty() && !StatAt(top, partial.c_str())) return;
  const Fd folder = EnsureFolder(top, partial.c_str());
  Must(fchmod(*folder, 0700), "set the mode of", partial);
  for (const auto& name : names) MoveEntry(top, name.c_str(), *folder);
  Must(fsync(*folder), "save", place.name);
  Must(fsync(top), "save", place.name);
  Must(renameat(top, partial.c_str(), top, old.c_str()), "rename", partial);
}

}  // namespace

state::CopyReport LeaveOrder(const state::CopyJob& job, const Options& options) {
  const auto places = OpenPlaces(job, options);
  const auto incoming = IncomingName(job.id);
  const int top = *places.at(0).top;
  if (const Fd staging = TryOpenFolder(top, incoming.c_str())) {
    try {
      if (ReadSmallFile(*staging, kOrderFile) != job.order)
        ReplaceFile(*staging, kOrderFile, job.order, true);
    } catch (const Fatal&) {
      // The receiver may have finished meanwhile.
      if (StatAt(top, incoming.c_str())) throw;
    }
  }
  return {.phase = Phase::kDone, .order = job.order};
}

state::CopyReport SetAside(const state::CopyJob& job, const Options& options) {
  const auto places = OpenPlaces(job, options);
  const auto old = OldName(job.id);
  for (const Place& place : places) SetPlaceAside(place, old);
  DeleteEverywhere(places, IncomingName(job.id));
  Usage usage;
  try {
    for (const Place& place : places)
      if (const Fd folder = TryOpenFolder(*place.top, old.c_str()))
        ForEachName(*folder, [&](const char* name) { Measure(*folder, name, usage); });
  } catch (const Fatal&) {
    // The data is set aside, even if there is too much to count.
    usage = {};
  }
  return DoneWith(usage);
}

state::CopyReport Discard(const state::CopyJob& job, const Options& options) {
  return DeleteEverywhere(OpenPlaces(job, options), IncomingName(job.id));
}

state::CopyReport Prune(const state::CopyJob& job, const Options& options) {
  return DeleteEverywhere(OpenPlaces(job, options), OldName(job.id));
}

}  // namespace swarmctl::copier
