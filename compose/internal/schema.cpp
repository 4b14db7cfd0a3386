#include "compose/internal/schema.hpp"

#include "compose/internal/compose_keys.hpp"
#include "compose/internal/scalars.hpp"
#include "compose/internal/short_forms.hpp"

namespace swarmctl::compose {
namespace {

using Rewrite = void (*)(Node&, Report&);

constexpr Shape Scalar(Rewrite read, unsigned traits = 0) {
  return {.form = Shape::kScalar, .traits = traits, .read = read};
}

constexpr Shape ListOf(const Shape& element, unsigned traits = 0, Rewrite expand = nullptr,
                       std::span<const std::string_view> identity = {}) {
  return {Shape::kList, traits, expand, nullptr, &element, {}, identity};
}

constexpr Shape DictionaryOf(const Shape& element, unsigned traits = 0, Rewrite expand = nullptr) {
  return {Shape::kDictionary, traits, expand, nullptr, &element};
}

constexpr Shape Record(std::span<const Field> fields, unsigned traits = 0,
                       Rewrite expand = nullptr) {
  return {Shape::kRecord, traits, expand, nullptr, nullptr, fields};
}

constexpr Shape Without(std::span<const ComposeKey> compose_keys, Shape record) {
  record.compose_keys = compose_keys;
  return record;
}

constexpr Field NoEffect(std::string_view key, const Shape& shape) {
  return {key, &shape, "", Field::kNoEffect};
}

constexpr Field Since(int minor, Field field) {
  field.since = minor;
  return field;
}

constexpr Shape kAny{.form = Shape::kAnything};
constexpr Shape kText = Scalar(ReadText);
constexpr Shape kEntryText = Scalar(ReadEntryText, Shape::kNullable);
constexpr Shape kInteger = Scalar(ReadInteger);
constexpr Shape kCount = Scalar(ReadCount);
constexpr Shape kPortNumber = Scalar(ReadPortNumber);
constexpr Shape kFileMode = Scalar(ReadFileMode);
constexpr Shape kRatio = Scalar(ReadRatio);
constexpr Shape kDuration = Scalar(ReadDuration);
constexpr Shape kBytes = Scalar(ReadBytes);
constexpr Shape kCpus = Scalar(ReadCpus);
constexpr Shape kOrder = Scalar(ReadOrder);
constexpr Shape kHostAddress = Scalar(ReadHostAddress);
constexpr Shape kEnvFormat = Scalar(ReadEnvFormat);

constexpr Shape kTexts = ListOf(kText);
constexpr Shape kTextSet = ListOf(kText, Shape::kUnique);
constexpr Shape kOneOrMore = ListOf(kText, Shape::kUnique, ExpandToList);
constexpr Shape kCommand = ListOf(kText, Shape::kReplaced, ExpandCommand);
constexpr Shape kHosts = ListOf(kText, Shape::kUnique | Shape::kNullable, ExpandHosts);
constexpr Shape kOptions = DictionaryOf(kEntryText);
constexpr Shape kAssignments =
    DictionaryOf(kEntryText, Shape::kUnique | Shape::kNullable, ExpandAssignments);

// services.*.deploy

constexpr Field kRolloutFields[] = {
    {"parallelism", &kCount, "Parallelism", Field::kKeepZero},
    {"delay", &kDuration, "Delay"},
    {"failure_action", &kText, "FailureAction"},
    {"monitor", &kDuration, "Monitor"},
    {"max_failure_ratio", &kRatio, "MaxFailureRatio"},
    {"order", &kOrder, "Order"},
};
constexpr Shape kRollout = Record(kRolloutFields);

constexpr Field kLimitFields[] = {
    {"cpus", &kCpus, "NanoCPUs"},
    {"memory", &kBytes, "MemoryBytes"},
    Since(41, {"pids", &kInteger, "Pids"}),
};
constexpr Shape kLimits = Record(kLimitFields);

constexpr Field kDiscreteFields[] = {{"kind", &kText, "Kind"}, {"value", &kInteger, "Value"}};
constexpr Shape kDiscrete = Record(kDiscreteFields);
constexpr Field kGenericFields[] = {{"discrete_resource_spec", &kDiscrete, "DiscreteResourceSpec"}};
constexpr Shape kGeneric = Record(kGenericFields);
constexpr Shape kGenerics = ListOf(kGeneric);

constexpr Field kReservationFields[] = {
    {"cpus", &kCpus, "NanoCPUs"},
    {"memory", &kBytes, "MemoryBytes"},
    Since(32, {"generic_resources", &kGenerics, "GenericResources"}),
};
constexpr Shape kReservations = Without(kComposeReservationKeys, Record(kReservationFields));

constexpr Field kResourceFields[] = {
    {"limits", &kLimits, "Limits"},
    {"reservations", &kReservations, "Reservations"},
};
constexpr Shape kResources = Record(kResourceFields);

constexpr Field kRestartFields[] = {
    {"condition", &kText, "Condition"},
    {"delay", &kDuration, "Delay", Field::kKeepZero},
    {"max_attempts", &kCount, "MaxAttempts", Field::kKeepZero},
    {"window", &kDuration, "Window", Field::kKeepZero},
};
constexpr Shape kRestart = Record(kRestartFields);

constexpr Field kPreferenceFields[] = {{"spread", &kText, "Spread.SpreadDescriptor"}};
constexpr Shape kPreference = Record(kPreferenceFields);
constexpr Shape kPreferences = ListOf(kPreference);

constexpr Field kPlacementFields[] = {
    {"constraints", &kTexts, "Constraints"},
    {"preferences", &kPreferences, "Preferences"},
    Since(40, {"max_replicas_per_node", &kCount, "MaxReplicas"}),
};
constexpr Shape kPlacement = Record(kPlacementFields);

constexpr Field kDeployFields[] = {
    {"mode", &kText},
    {"replicas", &kCount},
    {"endpoint_mode", &kText},
    {"labels", &kAssignments, "Labels"},
    {"resources", &kResources, "TaskTemplate.Resources"},
    {"restart_policy", &kRestart, "TaskTemplate.RestartPolicy"},
    {"placement", &kPlacement, "TaskTemplate.Placement"},
    {"update_config", &kRollout, "UpdateConfig"},
    {"rollback_config", &kRollout, "RollbackConfig"},
};

// services.*

constexpr Shape kHealthTest = ListOf(kText, Shape::kReplaced, ExpandHealthTest);
constexpr Field kHealthFields[] = {
    {"disable", &kFlagShape},
    {"test", &kHealthTest, "Test"},
    {"interval", &kDuration, "Interval"},
    {"timeout", &kDuration, "Timeout"},
    {"start_period", &kDuration, "StartPeriod"},
    Since(44, {"start_interval", &kDuration, "StartInterval"}),
    {"retries", &kCount, "Retries"},
};
constexpr Shape kHealth = Record(kHealthFields);

constexpr Field kLoggingFields[] = {{"driver", &kText, "Name"}, {"options", &kOptions, "Options"}};

constexpr Field kCredentialFields[] = {
    Since(40, {"config", &kText, "Config"}),
    {"file", &kText, "File"},
    {"registry", &kText, "Registry"},
};
constexpr Shape kCredentials = Record(kCredentialFields);

constexpr Field kUlimitFields[] = {
    {"soft", &kInteger, "Soft", Field::kRequired},
    {"hard", &kInteger, "Hard", Field::kRequired},
};
constexpr Shape kUlimit = Record(kUlimitFields, Shape::kReplaced, ExpandUlimit);
constexpr Shape kUlimits = DictionaryOf(kUlimit);

constexpr Field kPortFields[] = {
    {"protocol", &kText, "Protocol"},
    {"target", &kPortNumber, "TargetPort"},
    {"published", &kPortNumber, "PublishedPort"},
    {"mode", &kText, "PublishMode"},
    {"host_ip", &kHostAddress},
};
constexpr std::string_view kPortIdentity[] = {"target", "published", "protocol"};
constexpr Shape kPorts = ListOf(kPortShape, Shape::kUnique, ExpandPorts, kPortIdentity);

constexpr Field kBindFields[] = {{"propagation", &kText, "Propagation"}};
constexpr Shape kBind = Record(kBindFields, Shape::kLenient);
constexpr Field kVolumeUseFields[] = {
    {"nocopy", &kFlagShape, "NoCopy"},
    Since(45, {"subpath", &kText, "Subpath"}),
};
constexpr Shape kVolumeUse = Record(kVolumeUseFields, Shape::kLenient);
constexpr Field kTmpfsFields[] = {{"size", &kBytes, "SizeBytes"}};
constexpr Shape kTmpfs = Record(kTmpfsFields, Shape::kLenient);

constexpr Field kMountFields[] = {
    {"type", &kText, "Type", Field::kRequired},
    {"source", &kText, "Source"},
    {"target", &kText, "Target"},
    {"read_only", &kFlagShape, "ReadOnly"},
    {"consistency", &kText, "Consistency"},
    {"bind", &kBind, "BindOptions"},
    {"volume", &kVolumeUse, "VolumeOptions"},
    {"tmpfs", &kTmpfs, "TmpfsOptions"},
};
constexpr std::string_view kMountIdentity[] = {"target"};
constexpr Shape kMounts = ListOf(kMountShape, 0, nullptr, kMountIdentity);

constexpr Field kAttachmentFields[] = {
    {"aliases", &kTextSet, "Aliases"},
    {"driver_opts", &kOptions, "DriverOpts"},
    NoEffect("ipv4_address", kText),
    NoEffect("ipv6_address", kText),
};
constexpr Shape kAttachments = DictionaryOf(kAttachmentShape, Shape::kUnique, ExpandNames);

constexpr Field kFileReferenceFields[] = {
    {"source", &kText, "", Field::kRequired},
    {"target", &kText, "Name"},
    {"uid", &kText, "UID"},
    {"gid", &kText, "GID"},
    {"mode", &kFileMode, "Mode", Field::kKeepZero},
};
constexpr std::string_view kFileReferenceIdentity[] = {"source"};
constexpr Shape kFileReferences = ListOf(kFileReferenceShape, 0, nullptr, kFileReferenceIdentity);

constexpr Field kEnvFileFields[] = {
    {"path", &kText, "", Field::kRequired},
    {"required", &kFlagShape},
    {"format", &kEnvFormat},
};
constexpr Shape kEnvFile = Record(kEnvFileFields, 0, ExpandPath);
constexpr std::string_view kEnvFileIdentity[] = {"path"};
constexpr Shape kEnvFiles = ListOf(kEnvFile, Shape::kUnique, ExpandToList, kEnvFileIdentity);

constexpr Field kExtendsFields[] = {{"service", &kText, "", Field::kRequired}, {"file", &kText}};
constexpr Shape kExtends = Record(kExtendsFields, 0, ExpandService);

constexpr Shape kBuild = DictionaryOf(kAny, 0, ExpandSource);
// The first release took any value here, so conversion reads it, and only warns.
constexpr Shape kDependencies = DictionaryOf(kAny, Shape::kUnique, ExpandNames);

constexpr Field kServiceFields[] = {
    {"image", &kText, "Image"},
    {"labels", &kAssignments, "Labels"},
    {"entrypoint", &kCommand, "Command"},
    {"command", &kCommand, "Args"},
    {"hostname", &kText, "Hostname"},
    {"working_dir", &kText, "Dir"},
    {"user", &kText, "User"},
    {"credential_spec", &kCredentials, "Privileges.CredentialSpec"},
    Since(37, {"init", &kFlagShape, "Init", Field::kKeepZero}),
    {"stop_signal", &kText, "StopSignal"},
    {"tty", &kFlagShape, "TTY"},
    {"stdin_open", &kFlagShape, "OpenStdin"},
    {"read_only", &kFlagShape, "ReadOnly"},
    {"stop_grace_period", &kDuration, "StopGracePeriod", Field::kKeepZero},
    {"healthcheck", &kHealth, "Healthcheck"},
    {"extra_hosts", &kHosts, "Hosts"},
    {"dns", &kOneOrMore, "DNSConfig.Nameservers"},
    {"dns_search", &kOneOrMore, "DNSConfig.Search"},
    {"dns_opt", &kTextSet, "DNSConfig.Options"},
    {"group_add", &kTextSet, "Groups"},
    Since(35, {"isolation", &kText, "Isolation"}),
    Since(40, {"sysctls", &kAssignments, "Sysctls"}),
    Since(41, {"cap_add", &kTextSet, "CapabilityAdd"}),
    Since(41, {"cap_drop", &kTextSet, "CapabilityDrop"}),
    Since(41, {"ulimits", &kUlimits, "Ulimits"}),
    Since(46, {"oom_score_adj", &kInteger, "OomScoreAdj"}),
    {"configs", &kFileReferences},
    {"deploy", &kDeployShape},
    {"depends_on", &kDependencies},
    {"env_file", &kEnvFiles},
    {"environment", &kAssignments},
    {"extends", &kExtends},
    {"logging", &kLoggingShape},
    {"networks", &kAttachments},
    {"ports", &kPorts},
    {"profiles", &kTextSet},
    {"restart", &kText},
    {"secrets", &kFileReferences},
    {"volumes", &kMounts},
    NoEffect("build", kBuild),
    NoEffect("cgroup_parent", kText),
    NoEffect("cgroupns_mode", kText),
    NoEffect("container_name", kText),
    NoEffect("devices", kAny),
    NoEffect("domainname", kText),
    NoEffect("expose", kTextSet),
    NoEffect("external_links", kTextSet),
    NoEffect("ipc", kText),
    NoEffect("links", kTextSet),
    NoEffect("mac_address", kText),
    NoEffect("network_mode", kText),
    NoEffect("pid", kAny),
    NoEffect("privileged", kFlagShape),
    NoEffect("security_opt", kTextSet),
    NoEffect("shm_size", kText),
    NoEffect("tmpfs", kOneOrMore),
    NoEffect("userns_mode", kText),
};

// networks.*, volumes.*, secrets.* and configs.*

constexpr Field kSubnetFields[] = {{"subnet", &kText, "Subnet"}};
constexpr Shape kSubnet = Without(kComposeSubnetKeys, Record(kSubnetFields));
constexpr std::string_view kSubnetIdentity[] = {"subnet"};
constexpr Shape kSubnets = ListOf(kSubnet, 0, nullptr, kSubnetIdentity);
constexpr Field kIpamFields[] = {{"driver", &kText, "Driver"}, {"config", &kSubnets, "Config"}};
constexpr Shape kIpam = Without(kComposeIpamKeys, Record(kIpamFields));

constexpr Field kNetworkFields[] = {
    {"name", &kText},
    {"external", &kFlagShape},
    {"labels", &kAssignments, "Labels"},
    {"driver", &kText, "Driver"},
    {"driver_opts", &kOptions, "Options"},
    {"ipam", &kIpam, "IPAM"},
    {"internal", &kFlagShape, "Internal"},
    {"attachable", &kFlagShape, "Attachable"},
};

constexpr Field kVolumeFields[] = {
    {"name", &kText},
    {"external", &kFlagShape},
    {"labels", &kAssignments, "Labels"},
    {"driver", &kText, "DriverConfig.Name"},
    {"driver_opts", &kOptions, "DriverConfig.Options"},
};

constexpr Field kSecretFields[] = {
    {"name", &kText},
    {"external", &kFlagShape},
    {"file", &kText},
    {"environment", &kText},
    {"labels", &kAssignments, "Labels"},
    Since(37, {"template_driver", &kText, "Templating.Name"}),
    Since(31, {"driver", &kText, "Driver.Name"}),
    {"driver_opts", &kOptions, "Driver.Options"},
};

constexpr Field kConfigFields[] = {
    {"name", &kText},
    {"external", &kFlagShape},
    {"file", &kText},
    {"environment", &kText},
    {"content", &kText},
    {"labels", &kAssignments},
    {"template_driver", &kText},
};
constexpr Shape kConfig = Record(kConfigFields, 0, ExpandExternal);

constexpr Field kIncludeFields[] = {
    {"path", &kOneOrMore, "", Field::kRequired},
    {"project_directory", &kText},
    {"env_file", &kOneOrMore},
};
constexpr Shape kInclude = Record(kIncludeFields, 0, ExpandPath);
constexpr Shape kIncludes = ListOf(kInclude, Shape::kNullable);

constexpr Shape kServices = DictionaryOf(kServiceShape, Shape::kNamedKeys);
constexpr Shape kNetworks = DictionaryOf(kNetworkShape);
constexpr Shape kVolumes = DictionaryOf(kVolumeShape, Shape::kNamedKeys);
constexpr Shape kSecrets = DictionaryOf(kSecretShape, Shape::kNamedKeys);
constexpr Shape kConfigs = DictionaryOf(kConfig, Shape::kNamedKeys);

constexpr Field kManifestFields[] = {
    {"services", &kServices}, {"networks", &kNetworks}, {"volumes", &kVolumes},
    {"secrets", &kSecrets},   {"configs", &kConfigs},   {"version", &kAny},
    {"include", &kIncludes},  NoEffect("name", kText),
};

constexpr Shape kAllowed = ListOf(kText, Shape::kNullable);
constexpr Field kAllowFields[] = {
    {"host_paths", &kAllowed}, {"secrets", &kAllowed},  {"configs", &kAllowed},
    {"volumes", &kAllowed},    {"networks", &kAllowed},
};

}  // namespace

constexpr Shape kManifestShape = Without(kComposeTopKeys, Record(kManifestFields));
constexpr Shape kServiceShape = Without(kComposeServiceKeys, Record(kServiceFields));
constexpr Shape kDeployShape = Record(kDeployFields, Shape::kNullable);
constexpr Shape kLoggingShape = Record(kLoggingFields);
constexpr Shape kPortShape = Without(kComposePortKeys, Record(kPortFields));
constexpr Shape kMountShape = Without(kComposeMountKeys, Record(kMountFields, 0, ExpandMount));
constexpr Shape kAttachmentShape =
    Without(kComposeAttachmentKeys, Record(kAttachmentFields, Shape::kNullable));
constexpr Shape kFileReferenceShape = Record(kFileReferenceFields, Shape::kLenient, ExpandSource);
constexpr Shape kNetworkShape =
    Without(kComposeNetworkKeys, Record(kNetworkFields, Shape::kNullable, ExpandExternal));
constexpr Shape kVolumeShape = Record(kVolumeFields, Shape::kNullable, ExpandExternal);
constexpr Shape kSecretShape = Record(kSecretFields, 0, ExpandExternal);
constexpr Shape kFlagShape = Scalar(ReadFlag);
constexpr Shape kAllowShape = Record(kAllowFields, Shape::kClosed);

}  // namespace swarmctl::compose
