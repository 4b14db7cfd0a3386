// From an UnresolvedStack to a Stack: all that depends on the cluster.

#include <fmt/format.h>

#include "base/text.hpp"
#include "compose/convert.hpp"
#include "compose/internal/characters.hpp"
#include "compose/internal/conversion.hpp"

namespace swarmctl::compose {
namespace {

// A protected object that belongs to no stack was made by hand for the controller's own.
constexpr std::string_view kControllerStack = "swarmctl";

class Resolution {
 public:
  Resolution(std::string_view stack, const Target& target) : stack_(stack), target_(target) {}

  void CheckApi(const std::vector<ApiNeed>& needs) {
    const auto [major, minor] = Cut(target_.api_version, '.');
    const auto spoken = major == "1" ? ParseInteger(minor.value_or("")) : std::nullopt;
    if (!spoken) {
      return errors_.push_back(
          fmt::format("{} is not an Engine API version", Quote(target_.api_version)));
    }
    for (const auto& need : needs) {
      if (need.minor <= *spoken) continue;
      errors_.push_back(fmt::format("{}: this needs Engine API 1.{}, and {} would drop it",
                                    need.where, need.minor, target_.api_version));
    }
  }

  void ResolveDefinition(DataKind kind, Resource& resource) {
    if (const auto found = Look(kind, resource.name, resource.where)) {
      resource.spec["Name"] = resource.name = found->name;
    }
  }

  void ResolveUses(DataKind kind, Resource& service) {
    const auto words = WordsFor(kind);
    auto& container = ObjectAt(ObjectAt(service.spec, "TaskTemplate"), "ContainerSpec");
    if (!container.contains(words.list)) return;
    for (auto& item : container.at(words.list).as_array()) {
      const auto name = JsonView(item)[words.name].String();
      const auto found = Look(kind, name, service.where);
      if (!found) {
        errors_.push_back(
            fmt::format("{}: the {} {} does not exist", service.where, words.noun, Quote(name)));
        continue;
      }
      item.as_object()[words.name] = found->name;
      item.as_object()[words.id] = found->id;
      if (JsonView(item)["Runtime"])
        Put(container, "Privileges.CredentialSpec.Config", json::string(found->id));
    }
  }

  const std::vector<std::string>& Errors() const { return errors_; }

 private:
  std::optional<Resolved> Look(DataKind kind, const std::string& name, std::string_view where) {
    auto found = target_.resolve(kind, name);
    if (!found) return found;
    const JsonView labels(found->labels);
    const auto owner = labels[kNamespaceLabel] ? labels[kNamespaceLabel].Text() : kControllerStack;
    if (labels[kProtectedLabel].Text() == "true" && owner != stack_) {
      errors_.push_back(fmt::format("{}: the {} {} is protected: only the stack {} may use it",
                                    where, WordsFor(kind).noun, Quote(name), Quote(owner)));
    }
    return found;
  }

  std::string_view stack_;
  const Target& target_;
  std::vector<std::string> errors_;
};

}  // namespace

Result<Stack> Convert(const UnresolvedStack& unresolved, const Target& target) {
  Stack stack{static_cast<const StackContents&>(unresolved)};
  Resolution resolution(stack.name, target);
  resolution.CheckApi(unresolved.api_needs);
  for (auto& secret : stack.secrets) resolution.ResolveDefinition(DataKind::kSecret, secret);
  for (auto& config : stack.configs) resolution.ResolveDefinition(DataKind::kConfig, config);
  for (auto& service : stack.services) {
    resolution.ResolveUses(DataKind::kSecret, service);
    resolution.ResolveUses(DataKind::kConfig, service);
  }
  if (resolution.Errors().empty()) return stack;
  return Error{fmt::format("{}", fmt::join(resolution.Errors(), "\n"))};
}

}  // namespace swarmctl::compose
