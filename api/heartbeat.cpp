#include "api/heartbeat.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <system_error>

namespace swarmctl::api {
namespace {

Error LastSystemError() { return {std::generic_category().message(errno)}; }

Result<void> Touch(const std::string& path, WallTime now) {
  // The default path is in /tmp, where anyone could have left a link or a pipe.
  const int file =
      open(path.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
  if (file < 0) return LastSystemError();
  const auto seconds = std::chrono::floor<std::chrono::seconds>(now);
  const timespec stamp{seconds.time_since_epoch().count(), (now - seconds).count()};
  Result<void> touched;
  if (futimens(file, std::array{stamp, stamp}.data()) != 0) touched = LastSystemError();
  close(file);
  return touched;
}

}  // namespace

Heartbeat::Heartbeat(Loop& loop, telemetry::Log log, std::string path)
    : loop_(loop), log_(std::move(log)), path_(std::move(path)) {}

void Heartbeat::Start() {
  const auto touched = Touch(path_, loop_.WallNow());
  if (!touched && !failing_) {
    log_.Error("cannot write the heartbeat; set HEARTBEAT_PATH to a writable file",
               {{"path", path_}, {"error", touched.error().message}});
  }
  failing_ = !touched;
  loop_.After(kInterval, scope_.Token(), [this] { Start(); });
}

Result<void> Heartbeat::Check() const {
  struct stat file{};
  if (lstat(path_.c_str(), &file) != 0) return Error{"no heartbeat: " + LastSystemError().message};
  const auto age = std::chrono::floor<std::chrono::seconds>(loop_.WallNow().time_since_epoch()) -
                   std::chrono::seconds(file.st_mtim.tv_sec);
  if (age > kStaleAfter) return Error{"the heartbeat is " + FormatDuration(age) + " old"};
  return {};
}

}  // namespace swarmctl::api
