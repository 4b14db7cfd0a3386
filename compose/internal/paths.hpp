#pragma once

#include <string>
#include <string_view>

namespace swarmctl::compose {

// Without ".", ".." or repeated and final slashes. The path is taken as absolute.
std::string CleanPath(std::string_view path);

// An absolute path stays exactly as written; any other is joined to `directory` and cleaned.
std::string AbsolutePath(std::string_view directory, std::string_view path);

// The folder that holds an absolute path.
std::string FolderOf(std::string_view path);

// C:\data, C:/data or \\server\share.
bool IsWindowsPath(std::string_view path);

}  // namespace swarmctl::compose
