#pragma once

#include <string>
#include <vector>

#include "operations/install/image_archive.hpp"
#include "stack/live/reading.hpp"

// The images of one Engine.
namespace swarmctl::cmd::install {

Result<bool> HasImage(stack::BlockingEngine& engine, const std::string& name);
Result<void> LoadImage(stack::BlockingEngine& engine, const ImageArchive& image);
// `auth` is an X-Registry-Auth header, or empty.
Result<void> PullImage(stack::BlockingEngine& engine, const std::string& name,
                       const std::string& auth);

// The names of those that install, or the first release's hack/deploy --build, has put there.
Result<std::vector<std::string>> ListOwnImages(stack::BlockingEngine& engine);

}  // namespace swarmctl::cmd::install
