#include "state/copies.hpp"

#include <algorithm>
#include <array>

namespace swarmctl::state {

static auto& EnumNames(Copy::Step /*any*/) {
  static constexpr std::array<std::string_view, 9> kNames{"waiting",   "copying",  "stopping",
                                                          "last-pass", "starting", "recalling",
                                                          "proving",   "ending",   "ended"};
  return kNames;
}

static auto& EnumNames(Copy::Outcome /*any*/) {
  static constexpr std::array<std::string_view, 4> kNames{"open", "moved", "failed", "both_kept"};
  return kNames;
}

BOOST_DESCRIBE_STRUCT(CopiedService, (), (name, replicas, names_host, stopped, pin))
BOOST_DESCRIBE_STRUCT(Copy, (),
                      (id, request, from, to, from_hostname, to_hostname, services, places,
                       without_data, labels, labels_replaced, began, deadline, step, serial,
                       cancelled, untouched, ordered, complete, disturbed, arrived, outcome, error,
                       notes, bytes, files, first_pass, expected_pause, stopped_at, pause))
static auto FieldRules(const Copy& /*any*/) {
  using enum FieldForm;
  return std::tuple{Field{&Copy::id, kRequired}, Field{&Copy::from, kRequired},
                    Field{&Copy::to, kRequired}, Field{&Copy::step, kRequired}};
}
BOOST_DESCRIBE_STRUCT(OldCopy, (), (id, node, hostname, places, bytes, since, duty, error))
BOOST_DESCRIBE_STRUCT(Copies, (), (copies, old))

std::string_view Name(Copy::Step step) { return NameIn(EnumNames(step), step); }
std::string_view Name(Copy::Outcome outcome) { return NameIn(EnumNames(outcome), outcome); }

const CopiedService* Copy::Find(std::string_view service) const {
  const auto found = std::ranges::find(services, service, &CopiedService::name);
  return found == services.end() ? nullptr : &*found;
}

bool Copy::HasPlace(std::string_view name) const {
  return std::ranges::count(places, name, &CopyPlace::name) > 0;
}

std::string Copy::ServiceNames() const {
  std::string names;
  for (const auto& service : services) names += (names.empty() ? "" : ", ") + service.name;
  return names;
}

const Copy* Copies::Find(std::string_view id) const {
  const auto found = std::ranges::find(copies, id, &Copy::id);
  return found == copies.end() ? nullptr : &*found;
}

const Copy* Copies::Moving(std::string_view service) const {
  const auto found = std::ranges::find_if(
      copies, [&](const Copy& copy) { return copy.Open() && copy.Find(service) != nullptr; });
  return found == copies.end() ? nullptr : &*found;
}

json::object EncodeCopies(const Copies& copies) { return Encode(copies); }

Result<Copies> DecodeCopies(const OwnConfig& config) { return config.As<Copies>(); }

}  // namespace swarmctl::state
