#pragma once

#include <map>
#include <string>
#include <string_view>

namespace swarmctl::operations::install {

// No registry has this name, so only an image that was loaded onto a manager can run under it.
inline constexpr std::string_view kOwnRepository = "swarmctl.invalid/swarmctl";
// On the images that PackImage makes, so that uninstall finds them under any repository.
inline constexpr std::string_view kOwnImageLabel = "swarmctl.image";

struct ImageFile {
  std::string content;
  int mode = 0644;
};
using ImageFiles = std::map<std::string, ImageFile>;  // By absolute path.

struct ImageArchive {
  std::string name;  // REPOSITORY:build-HASH, where the hash covers all of the image.
  std::string tar;   // As `docker load` takes it.
};

// An image of these files and a user, configured like the Dockerfile's last stage. Equal input
// gives equal bytes, so installing the same binary again changes nothing.
ImageArchive PackImage(ImageFiles files, std::string_view repository,
                       std::string_view architecture);

// Whether the tag of REPOSITORY:TAG is of the kind that PackImage gives.
bool IsOwnTag(std::string_view name);

// Images name architectures as Go does, and nodes as uname does.
std::string ImageArchitecture(std::string_view machine);

}  // namespace swarmctl::operations::install
