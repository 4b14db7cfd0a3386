#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace swarmctl::compose {

struct Image {
  std::string registry;    // "docker.io" when none is named.
  std::string repository;  // Without Docker Hub's "library/".
  std::string tag;         // "latest" when there is neither tag nor digest.
  std::string digest;

  // As Docker's client stores it: "nginx:latest", "registry.example/app:1@sha256:...".
  std::string Text() const;
};

Result<Image> ParseImage(std::string_view text);

// An image named by its ID alone, which no registry can look up.
bool IsImageId(std::string_view text);

// Whether a service that runs `live` runs what a manifest means by `wanted`. Only `wanted` is
// normalised; `live` matches whole or without its digest. So "nginx" is "nginx:latest@sha256:...",
// but not "nginx@sha256:...", which could have come from any tag.
bool SameImage(std::string_view wanted, std::string_view live);

}  // namespace swarmctl::compose
