#pragma once

#include <string>
#include <vector>

#include "operations/install/image_archive.hpp"
#include "stack/live/reading.hpp"

// The images of one Engine.
namespace swarmctl::operations::install {

Result<bool> HasImage(clients::BlockingEngine& engine, const std::string& name);
Result<void> LoadImage(clients::BlockingEngine& engine, const ImageArchive& image);
// `auth` is an X-Registry-Auth header, or empty.
Result<void> PullImage(clients::BlockingEngine& engine, const std::string& name,
                       const std::string& auth);

// The names of those that install, or the first release's hack/deploy --build, has put there.
Result<std::vector<std::string>> ListOwnImages(clients::BlockingEngine& engine);

}  // namespace swarmctl::operations::install
