#include "operations/install/own_files.hpp"

#include <curl/curl.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/utsname.h>
#include <filesystem>
#include <span>
#include <vector>

#include "base/file.hpp"

namespace swarmctl::operations::install {
namespace {

constexpr std::size_t kLargestOwnFile = std::size_t{1} << 30U;
constexpr auto kZoneFolder = "/usr/share/zoneinfo";

struct LoadedObjects {
  // The paths that they were loaded by, which end in the names that the loader looked for.
  std::vector<std::filesystem::path> libraries;
  std::filesystem::path loader;  // Where the program says that it is.
};

int NoteObject(dl_phdr_info* object, std::size_t /*size*/, void* found) {
  auto& loaded = *static_cast<LoadedObjects*>(found);
  // The program comes first and has no name, and the kernel's own library has no folder.
  const std::filesystem::path path = object->dlpi_name;
  if (path.has_parent_path()) loaded.libraries.push_back(path);
  for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (!path.empty() || header.p_type != PT_INTERP) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers.
    loaded.loader = reinterpret_cast<const char*>(object->dlpi_addr + header.p_vaddr);
  }
  return 0;
}

// The last folder that the loader searches is one of its own, so it needs no cache or variable to
// find a library there, wherever this machine keeps it.
std::filesystem::path LibraryFolder() {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo sizes{};
  dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes);
  std::vector<Dl_serinfo> room(sizes.dls_size / sizeof(sizes) + 1, sizes);
  dlinfo(program, RTLD_DI_SERINFO, room.data());
  dlclose(program);
  const Dl_serpath* folders = room.front().dls_serpath;
  return folders[sizes.dls_cnt - 1].dls_name;
}

}  // namespace

Result<ImageFiles> ReadOwnFiles() {
  ImageFiles files;
  const auto add = [&](const std::string& from, const std::string& to, int mode) -> Result<void> {
    auto content = ReadFile(from, kLargestOwnFile);
    if (content) files[to] = {std::move(*content), mode};
    return WithoutValue(content);
  };
  // Only the kernel passes the loader's address. If the loader was run as the program, it has put
  // the real program's path in place of its own name.
  const auto* program = getauxval(AT_BASE) != 0 ? "/proc/self/exe" : program_invocation_name;
  if (auto added = add(program, "/usr/bin/swarmctl", 0755); !added) return added.error();

  const auto folder = LibraryFolder();
  LoadedObjects loaded;
  dl_iterate_phdr(NoteObject, &loaded);
  for (const auto& path : loaded.libraries) {
    const auto name = path.filename();
    const auto place = name == loaded.loader.filename() ? loaded.loader : folder / name;
    if (auto added = add(path, place, 0755); !added) return added.error();
  }

  const char* bundle = curl_version_info(CURLVERSION_NOW)->cainfo;
  if (bundle == nullptr) return Error{"libcurl names no file of CA certificates for the image"};
  if (auto added = add(bundle, bundle, 0644); !added) {
    return Error{"the image needs the CA certificates: " + added.error().message};
  }
  // For windows. The folders that are left out hold the same zones again.
  std::error_code error;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(kZoneFolder, error)) {
    const auto name = entry.path().lexically_relative(kZoneFolder).native();
    if (!entry.is_regular_file(error) ||
        std::isupper(static_cast<unsigned char>(name.front())) == 0)
      continue;
    if (auto added = add(entry.path(), entry.path(), 0644); !added) return added.error();
  }
  return files;
}

std::string OwnArchitecture() {
  utsname system{};
  uname(&system);
  return ImageArchitecture(system.machine);
}

}  // namespace swarmctl::operations::install
