#pragma once

#include <functional>
#include <optional>
#include <string>

#include "copier/tree.hpp"
#include "copier/watcher.hpp"

// How the sender finds out which entries a pass must look at.
namespace swarmctl::copier {

// Changes with the inode, its size or either of its times. It is never zero.
std::uint64_t StampOf(const Stat& stat);

struct EventFindings {
  std::optional<std::string> changed;  // One of the names.
  bool unexplained = false;            // An event named something that the tree does not have.
};
EventFindings SuspectByEvents(Tree& tree, const Events& events);

// Looks at the stamp of every entry, on two threads. It calls `checkpoint`, which may throw, often
// and on the caller's thread.
void SuspectByStamps(Tree& tree, int top, const std::function<void()>& checkpoint);

// Trust of this kind or less becomes none.
void Distrust(Tree& tree, Trust up_to);

// Adds the entries that every pass looks at, and the folders that lead to a suspect.
void CompleteSuspects(Folder& top, bool with_hot);

// The path of one.
std::optional<std::string> FindSuspect(const Folder& folder);

}  // namespace swarmctl::copier
