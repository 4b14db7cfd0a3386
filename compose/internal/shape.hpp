#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compose/convert.hpp"
#include "compose/internal/node.hpp"

namespace swarmctl::compose {

struct Shape;

// One key of a record, and where its value goes in the Engine's spec.
struct Field {
  enum Use {
    kOmitZero,  // As Go leaves out an empty value.
    kKeepZero,  // Swarm tells 0 or false from absent.
    kRequired,
    kNoEffect,  // Accepted with a warning.
  };

  std::string_view key;
  const Shape* shape = nullptr;
  std::string_view to;  // A dotted path. Empty: conversion handles the key itself.
  Use use = kOmitZero;
  int since = 0;  // The first Engine API version, 1.N, that keeps it.
};

// A key of the Compose specification that a Swarm stack has no place for.
struct ComposeKey {
  std::string_view key;
  std::string_view advice;
  bool harmless = false;  // The service does the same without it, so it gets only a warning.
};

// What a value may look like. One table of these drives checking, merging and conversion.
struct Shape {
  enum Form { kScalar, kList, kDictionary, kRecord, kAnything };
  enum Trait : unsigned {
    kNullable = 1U << 0U,
    kUnique = 1U << 1U,     // Written as a list, it may not repeat an item.
    kNamedKeys = 1U << 2U,  // A dictionary whose keys become names in Swarm.
    kClosed = 1U << 3U,     // A record that takes no x- keys.
    kLenient = 1U << 4U,    // A record that only warns of an unknown key.
    kReplaced = 1U << 5U,   // A later file replaces it whole.
  };

  Form form = kScalar;
  unsigned traits = 0;
  void (*expand)(Node&, Report&) = nullptr;
  void (*read)(Node&, Report&) = nullptr;  // Of a scalar.
  const Shape* element = nullptr;          // Of a list or dictionary.
  std::span<const Field> fields;           // Of a record.

  // Of a list: items from two files that are equal in these keys are one item.
  std::span<const std::string_view> identity;
  std::span<const ComposeKey> compose_keys;  // Of a record.

  bool Has(Trait trait) const { return (traits & trait) != 0; }

  // Of the entry `key`; null if a record has no such field.
  const Shape* Child(std::string_view key) const;
};

// Checks `node`, writes short forms out, reads scalars and sorts dictionaries by key.
void Normalize(Node& node, const Shape& shape, Report& report);

// Lays a later file's normalized value over an earlier one's, as the Compose specification says.
void Merge(Node& base, Node later, const Shape& shape, Report& report);

// The same for `include` and `extends`. Docker's CLI has neither, so no merge is worth a warning,
// and none needs to keep the CLI's habits.
void MergeAsCompose(Node& base, Node later, const Shape& shape);

// Drops whatever is tagged !reset.
void DropResets(Node& node);

// The JSON of a normalized value, from the fields that say where they go.
json::value Emit(const Node& node, const Shape& shape, std::vector<ApiNeed>& needs);

// Sets the field at a dotted path, making the objects on the way.
void Put(json::object& object, std::string_view path, json::value value);

// Null, false, 0, "" or []. An empty object is not zero: Swarm tells it from an absent one.
bool IsZero(const json::value& value);

}  // namespace swarmctl::compose
