#include "test/support/specs.hpp"

namespace swarmctl::test {

json::value& FieldAt(json::object& spec, std::string_view path) {
  const auto slash = path.find('/');
  if (slash == std::string_view::npos) return spec[path];
  return FieldAt(ObjectAt(spec, path.substr(0, slash)), path.substr(slash + 1));
}

Spec::Spec(std::string_view name, std::int64_t replicas) {
  Set("Name", json::string(name)).Set(kReplicasPath, replicas).Set(kImagePath, "app:1");
  Constraint("node.role==worker").Append("TaskTemplate/Networks", json::object{{"Target", "lab"}});
  Set("TaskTemplate/ContainerSpec/Healthcheck/Test", json::array{"CMD", "true"});
}

Spec& Spec::Set(std::string_view path, json::value value) {
  FieldAt(spec_, path) = std::move(value);
  return *this;
}

Spec& Spec::Append(std::string_view path, json::value item) {
  auto& list = FieldAt(spec_, path);
  (list.is_array() ? list.get_array() : list.emplace_array()).push_back(std::move(item));
  return *this;
}

Spec& Spec::Label(std::string_view name, std::string_view value) {
  ObjectAt(spec_, "Labels")[name] = value;
  return *this;
}

Spec& Spec::Constraint(std::string_view constraint) {
  return Append("TaskTemplate/Placement/Constraints", json::string(constraint));
}

Spec& Spec::SpreadOver(std::string_view descriptor) {
  return Append("TaskTemplate/Placement/Preferences",
                json::object{{"Spread", json::object{{"SpreadDescriptor", descriptor}}}});
}

Spec& Spec::Reserve(std::int64_t memory_bytes) {
  return Set("TaskTemplate/Resources/Reservations/MemoryBytes", memory_bytes);
}

Spec& Spec::StartFirst() {
  return Set("UpdateConfig/Order", "start-first").Set("UpdateConfig/Parallelism", 1);
}

Spec& Spec::HostPort(int port) {
  return Append("EndpointSpec/Ports", json::object{{"Protocol", "tcp"},
                                                   {"TargetPort", 80},
                                                   {"PublishedPort", port},
                                                   {"PublishMode", "host"}});
}

Spec& Spec::LocalVolume() {
  return Append("TaskTemplate/ContainerSpec/Mounts",
                json::object{{"Type", "volume"}, {"Source", "data"}, {"Target", "/data"}});
}

Spec& Spec::NoHealthCheck() {
  ObjectAt(ObjectAt(spec_, "TaskTemplate"), "ContainerSpec").erase("Healthcheck");
  return *this;
}

Spec& Spec::StopGrace(Duration grace) {
  return Set("TaskTemplate/ContainerSpec/StopGracePeriod", grace.count());
}

Spec& Spec::UsesSlot() { return Append("TaskTemplate/ContainerSpec/Env", "SLOT={{.Task.Slot}}"); }

}  // namespace swarmctl::test
