#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "copier/copier.hpp"
#include "copier/files.hpp"

namespace swarmctl::copier {

inline constexpr std::string_view kOwnPrefix = ".swarmctl-";
inline constexpr std::string_view kIncomingPrefix = ".swarmctl-incoming-";
inline constexpr std::string_view kOldPrefix = ".swarmctl-old-";
inline constexpr const char* kLostAndFound = "lost+found";
inline constexpr const char* kOrderFile = "order";  // In the first place's staging folder.

// A volume or a path, as this copier has it mounted.
struct Place {
  std::string name;
  Fd top;
  // Its file system updates the ctime at a store to a mapped page that has been written back.
  bool keeps_ctime = false;
  bool is_local = false;
};

std::vector<Place> OpenPlaces(const state::CopyJob& job, const Options& options);

// Also fails if one has a mount inside it, or is no plain local volume and is not included.
std::vector<Place> OpenCheckedPlaces(const state::CopyJob& job, const Options& options);

inline std::string IncomingName(std::string_view id) { return std::string(kIncomingPrefix) += id; }
inline std::string OldName(std::string_view id) { return std::string(kOldPrefix) += id; }

bool HasEmptyLostAndFound(int top);
// Whether this name at the top of a place is left out of a copy.
bool IsNeverCopied(int top, std::string_view name);
// Whether it is a service's, and not ours or the file system's.
bool IsServiceData(int top, const char* name);

}  // namespace swarmctl::copier
