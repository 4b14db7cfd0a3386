#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/file.hpp"
#include "base/result.hpp"

namespace swarmctl::compose {

// Limits on input. The last two apply to each file once its aliases and variables are expanded.
inline constexpr std::size_t kLargestFile = std::size_t{8} << 20U;
inline constexpr std::size_t kLargestData = std::size_t{1} << 20U;  // Of a secret or a config.
inline constexpr std::size_t kDeepestNesting = 64;
inline constexpr std::size_t kMostValues = 500'000;
inline constexpr std::size_t kMostText = std::size_t{32} << 20U;

// Of the files that `include` and `extends` name. One that is included twice counts twice.
inline constexpr std::size_t kMostFurtherFiles = 1000;

// Limits on all that a manifest grows by: those files, port ranges, split commands, data, and the
// copies of extended services, env files and volume definitions in each service that uses them.
inline constexpr std::size_t kMostAddedValues = 1'000'000;
inline constexpr std::size_t kMostAddedText = std::size_t{256} << 20U;

struct Source {
  std::string name;  // For messages only.
  std::string text;
};

using Variables = std::map<std::string, std::string, std::less<>>;

// What a manifest may use outside its own stack.
struct Allow {
  std::vector<std::string> host_paths;  // Each allows itself and all below it.
  std::set<std::string> secrets;
  std::set<std::string> configs;
  std::set<std::string> volumes;
  std::set<std::string> networks;
};

struct Manifest {
  std::string name;            // The stack's namespace.
  std::vector<Source> files;   // Later files override earlier ones.
  std::string directory;       // Absolute; relative paths start here.
  Variables variables;         // The process's own environment is never read.
  std::optional<Allow> allow;  // Without one, all is allowed but protected secrets and configs.

  // Reads every file that the manifest names. One that does not exist must give kNotFound.
  std::function<Result<std::string>(const std::string& path, std::size_t most_bytes)> read_file =
      ReadFile;

  std::set<std::string> profiles;  // The active ones; "*" is all.
};

// A YAML mapping with one list for each member of Allow.
Result<Allow> ParseAllow(const Source& file);

// Compose's .env syntax: quotes, comments, "export", and references to `known` or earlier lines.
// A reference looks in `known`, then in the earlier lines, then in `earlier_files`.
Result<Variables> ParseVariables(const Source& file, const Variables& known,
                                 const Variables& earlier_files = {});

}  // namespace swarmctl::compose
