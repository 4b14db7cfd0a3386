#pragma once

#include <string_view>

#include "base/json.hpp"
#include "base/time.hpp"

namespace swarmctl::test {

// Builds a service spec: Spec("web", 3).StartFirst().Label("swarmctl.overlap", "true").
// It begins as a replicated service for workers, on an overlay network, with a health check.
class Spec {
 public:
  explicit Spec(std::string_view name, std::int64_t replicas = 1);

  // Sets the field at a path such as "TaskTemplate/RestartPolicy/Condition".
  Spec& Set(std::string_view path, json::value value);
  Spec& Append(std::string_view path, json::value item);

  Spec& Global() { return Set("Mode", json::object{{"Global", json::object()}}); }
  Spec& Job() { return Set("Mode", json::object{{"ReplicatedJob", json::object()}}); }
  Spec& Label(std::string_view name, std::string_view value);
  Spec& Constraint(std::string_view constraint);
  Spec& SpreadOver(std::string_view descriptor);
  Spec& Reserve(std::int64_t memory_bytes);
  Spec& StartFirst();
  Spec& HostPort(int port);
  Spec& LocalVolume();
  Spec& UsesSlot();
  Spec& NoHealthCheck();
  Spec& StopGrace(Duration grace);

  operator json::object() const { return spec_; }

 private:
  json::object spec_;
};

// The field at such a path, made null first if it is absent.
json::value& FieldAt(json::object& spec, std::string_view path);

inline constexpr std::string_view kReplicasPath = "Mode/Replicated/Replicas";
inline constexpr std::string_view kImagePath = "TaskTemplate/ContainerSpec/Image";

}  // namespace swarmctl::test
