#pragma once

#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/json.hpp"
#include "base/result.hpp"
#include "compose/manifest.hpp"

namespace swarmctl::compose {

struct Place {
  std::string_view file;  // The Source's name, which outlives every node.
  std::size_t line = 0;
  std::string path;  // "services.web.ports[0]"

  std::string Text() const;
};

// What an included or extended file has of its own, in place of the manifest's.
struct Origin {
  std::string directory;
  const Variables* variables = nullptr;
};

// A YAML value that remembers where it was written.
struct Node {
  // kInvalid stands in for a value already reported, so that one mistake gives one message.
  enum class Type { kNull, kScalar, kList, kMap, kInvalid };
  enum class Tag { kNone, kReset, kOverride };

  Type type = Type::kNull;
  Tag tag = Tag::kNone;
  bool plain = false;  // Neither quoted nor interpolated, so YAML may read it as a number.
  Place place;         // Normalize fills in the path.
  std::string key;     // Within a mapping.
  std::string text;
  json::value value;  // What Normalize read the text as.
  std::vector<Node> children;
  const Origin* origin = nullptr;  // Null in the manifest's own files.
  bool bare_path = false;          // An env_file that was not written as a mapping.

  // Present and not null.
  explicit operator bool() const { return type != Type::kNull; }

  // A null node if there is no such key.
  const Node& operator[](std::string_view name) const;

  JsonView Value() const { return JsonView(value); }

  // A new node that stands at the same place, for writing a short form out in full.
  Node Derive(Type new_type, std::string_view new_key = {}, std::string_view new_text = {}) const;

  // Adds a scalar to a mapping, or with no key to a list.
  void Add(std::string_view new_key, std::string_view new_text);

  // Removes the entry with this key and returns it; a null node if there is none.
  Node Take(std::string_view name);

  // Keeps only the key, the tag and the place.
  void Become(Type new_type);
};

struct Extent {
  std::size_t values = 0;
  std::size_t bytes = 0;
  std::size_t depth = 0;
};

Extent Measure(const Node& node);
Extent Measure(const Variables& variables);

// Equal for values that differ only in the order of their keys.
std::string Fingerprint(const Node& node);

// The entry `key` of a mapping that is sorted by key, or null.
const Node* FindSorted(const Node& dictionary, std::string_view key);

// Collects every problem of one run. A line reached through many aliases is reported once.
class Report {
 public:
  void Fail(const Place& place, std::string message);
  void Warn(const Place& place, std::string message);

  // Fails, and marks the node as reported.
  void Reject(Node& node, std::string message);

  // Counts what `place` adds to the manifest. Past the limit it fails, and gives false ever after.
  bool Afford(const Place& place, const Extent& added);

  bool Failed() const { return !errors_.empty(); }
  Error Failure() const;
  std::vector<std::string> Warnings() const;

 private:
  struct Entry {
    Place place;
    std::string message;

    bool operator<(const Entry& other) const {
      return std::tie(place.file, place.line, message) <
             std::tie(other.place.file, other.place.line, other.message);
    }
  };

  static std::vector<std::string> Lines(const std::set<Entry>& entries);

  std::set<Entry> errors_;
  std::set<Entry> warnings_;
  Extent added_;
};

// The path of a mapping's entry. Long keys are cut short.
std::string ChildPath(std::string_view parent, std::string_view key);

}  // namespace swarmctl::compose
