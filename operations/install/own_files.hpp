#pragma once

#include <string>

#include "base/result.hpp"
#include "operations/install/image_archive.hpp"

namespace swarmctl::operations::install {

// This program, the loader and the shared libraries that it runs on, and the CA certificates, each
// at its path in an image. Call it before any connection is made: a name look-up may load more
// libraries, and the image would then differ from run to run.
Result<ImageFiles> ReadOwnFiles();

// As ImageArchitecture spells it.
std::string OwnArchitecture();

}  // namespace swarmctl::operations::install
