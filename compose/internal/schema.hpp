#pragma once

#include "compose/internal/shape.hpp"

namespace swarmctl::compose {

extern const Shape kManifestShape;
extern const Shape kServiceShape;  // Emits a ContainerSpec.
extern const Shape kDeployShape;   // Emits the rest of a ServiceSpec.
extern const Shape kLoggingShape;
extern const Shape kPortShape;
extern const Shape kMountShape;
extern const Shape kAttachmentShape;
extern const Shape kFileReferenceShape;
extern const Shape kNetworkShape;
extern const Shape kVolumeShape;  // Emits a mount's VolumeOptions.
extern const Shape kSecretShape;  // Also emits a config.
extern const Shape kFlagShape;
extern const Shape kAllowShape;

}  // namespace swarmctl::compose
