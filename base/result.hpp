#pragma once

#include <boost/system/result.hpp>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace swarmctl {

// Only the distinctions that some caller acts on.
enum class ErrorKind {
  kOther,
  kUnreachable,  // No connection, or it broke: a write may or may not have landed.
  kTimeout,      // Likewise.
  kNotFound,
  kConflict,  // The version sent with a write was stale, so nothing was written.
  kExists,    // The name is taken.
  kInvalid,   // The Engine will never accept this request.
};

struct Error {
  std::string message;
  ErrorKind kind = ErrorKind::kOther;
};

// An Error that cannot be made from bare text, so that text returned as a Result is a value.
struct Failure : Error {
  Failure() = default;
  Failure(Error error) : Error(std::move(error)) {}
};

// Boost's hook for value() on a failed result.
[[noreturn]] inline void throw_exception_from_error(const Error& error,
                                                    const boost::source_location& /*where*/) {
  throw std::runtime_error(error.message);
}

template <class T>
using Result = boost::system::result<T, Failure>;

template <class T>
using Callback = std::function<void(Result<T>)>;

template <class T>
Result<void> WithoutValue(const Result<T>& result) {
  if (result) return {};
  return result.error();
}

// Builds a std::visit visitor from lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace swarmctl
