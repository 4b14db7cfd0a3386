#pragma once

#include <fmt/format.h>
#include <cerrno>
#include <stdexcept>
#include <string_view>
#include <system_error>

#include "base/text.hpp"

// Any system call of a copy can end it, and only the role's outermost loop can do anything about
// that, so this folder throws. No exception leaves Run.
namespace swarmctl::copier {

// Trying again would not help.
struct Fatal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The connection has ended, and the copy goes on over the next one.
struct Lost : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline std::string ErrnoText(int code) { return std::generic_category().message(code); }

[[noreturn]] inline void ThrowErrno(std::string_view verb, std::string_view name) {
  const int code = errno;
  throw Fatal(fmt::format("{}cannot {} {}: {}",
                          code == ENOSPC || code == EDQUOT ? "the disk is full: " : "", verb,
                          Quote(name), ErrnoText(code)));
}

// Returns what a system call returned, unless that failed.
template <class T>
T Must(T result, std::string_view verb, std::string_view name) {
  if (result < 0) ThrowErrno(verb, name);
  return result;
}

inline void Expect(bool holds, std::string_view otherwise) {
  if (!holds) throw Fatal(fmt::format("the other copier sent {}", otherwise));
}

}  // namespace swarmctl::copier
