#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

namespace swarmctl::state {

// What an image adds to every container that is made from it. Swarm's API shows none of this.
struct ImageFacts {
  std::vector<std::string> volumes;  // The paths of its VOLUME instructions.
  bool health_check = false;

  bool operator==(const ImageFacts&) const = default;
};

// By the name that a service's spec gives. An image that we cannot see is absent.
using Images = std::map<std::string, ImageFacts>;

// From the reply to GET /images/NAME/json.
ImageFacts DecodeImageFacts(JsonView image);

// A service's image, and what its spec puts in the place of the image's declarations.
struct ImageUse {
  std::string name;
  std::vector<std::string> mount_targets;
  bool inherits_health_check = true;   // The spec neither has a test nor disables it.
  std::optional<ImageFacts> declared;  // Set by ApplyImage.

  // The declared volumes that no mount replaces. Docker makes each anew for every task, even below
  // a mount of its parent folder.
  std::vector<std::string> AnonymousVolumes() const;
};

// From a "ContainerSpec".
ImageUse DecodeImageUse(JsonView container);

}  // namespace swarmctl::state
