#pragma once

#include "compose/internal/shape.hpp"

// The keys of the Compose specification that Docker's CLI refuses and we cannot honour, with what
// to do instead. The CLI accepts some others and drops them; schema.cpp lists those.
namespace swarmctl::compose {

inline constexpr std::string_view kUseLimits = "set limits under deploy.resources";
inline constexpr std::string_view kUseGenericResources =
    "reserve devices under deploy.resources.reservations.generic_resources";
inline constexpr std::string_view kSetOnNodes = "set it in each node's daemon.json";
inline constexpr std::string_view kUseEntrypoint = "run the command from the entrypoint";
inline constexpr std::string_view kUseService = "run it as a service of its own";
inline constexpr std::string_view kSwarmChooses = "remove it, as Swarm chooses this itself";
inline constexpr std::string_view kOnlyForCompose = "only docker compose uses it";

inline constexpr ComposeKey kComposeTopKeys[] = {{"models", kUseService}};

inline constexpr ComposeKey kComposeServiceKeys[] = {
    {"annotations", "use labels"},
    {"attach", kOnlyForCompose, true},
    {"blkio_config", "remove it, as Swarm does not limit disk use"},
    {"cgroup", kSetOnNodes},
    {"cpu_count", kUseLimits},
    {"cpu_percent", kUseLimits},
    {"cpu_period", kUseLimits},
    {"cpu_quota", kUseLimits},
    {"cpu_rt_period", kUseLimits},
    {"cpu_rt_runtime", kUseLimits},
    {"cpu_shares", kUseLimits},
    {"cpus", kUseLimits},
    {"cpuset", kUseLimits},
    {"develop", kOnlyForCompose, true},
    {"device_cgroup_rules", kUseGenericResources},
    {"gpus", kUseGenericResources},
    {"label_file", "write the labels under labels"},
    {"mem_limit", kUseLimits},
    {"mem_reservation", kUseLimits},
    {"mem_swappiness", kUseLimits},
    {"memswap_limit", kUseLimits},
    {"models", kUseService},
    {"oom_kill_disable", "use oom_score_adj"},
    {"pids_limit", kUseLimits},
    {"platform", "add a constraint on node.platform.arch under deploy.placement"},
    {"post_start", kUseEntrypoint},
    {"pre_stop", kUseEntrypoint},
    {"provider", kUseService},
    {"pull_policy", "nodes pull what they lack, and --resolve-image says when to look up a tag",
     true},
    {"pull_refresh_after", "--resolve-image says when to look up a tag", true},
    {"runtime", kSetOnNodes},
    {"scale", "use deploy.replicas"},
    {"storage_opt", kSetOnNodes},
    {"use_api_socket", "mount /var/run/docker.sock under volumes"},
    {"uts", "use hostname, which may be {{.Node.Hostname}}"},
    {"volume_driver", "define it under top-level volumes"},
    {"volumes_from", "define it under top-level volumes"},
};

inline constexpr ComposeKey kComposeReservationKeys[] = {{"devices", kUseGenericResources}};

inline constexpr ComposeKey kComposePortKeys[] = {
    {"app_protocol", kOnlyForCompose, true},
    {"name", kOnlyForCompose, true},
};

inline constexpr ComposeKey kComposeMountKeys[] = {
    {"image", "copy its files into the service's own image, or use a config"}};

inline constexpr ComposeKey kComposeAttachmentKeys[] = {
    {"gw_priority", kSwarmChooses},    {"interface_name", kSwarmChooses},
    {"link_local_ips", kSwarmChooses}, {"mac_address", kSwarmChooses},
    {"priority", kSwarmChooses},
};

inline constexpr std::string_view kUseExternalNetwork =
    "make the network with docker network create, and declare it external";

inline constexpr ComposeKey kComposeNetworkKeys[] = {
    {"enable_ipv4", kUseExternalNetwork},
    {"enable_ipv6", kUseExternalNetwork},
};

inline constexpr ComposeKey kComposeIpamKeys[] = {{"options", kUseExternalNetwork}};

inline constexpr ComposeKey kComposeSubnetKeys[] = {
    {"aux_addresses", kUseExternalNetwork},
    {"gateway", kUseExternalNetwork},
    {"ip_range", kUseExternalNetwork},
};

}  // namespace swarmctl::compose
