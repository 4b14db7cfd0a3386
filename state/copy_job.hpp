#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/record.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

// What the controller and a copier tell each other. A job is the copier's argument, and a report is
// a line of its log, so both travel through Swarm's own channels.
namespace swarmctl::state {

// A volume or a path that is copied. The copier has the first at kCopyMounts/0, and so on.
struct CopyPlace {
  std::string name;  // Of a volume, or else an absolute path.
  // An operator has named it, so it may be something other than a plain local volume.
  bool included = false;

  bool IsPath() const { return name.starts_with('/'); }
  auto operator<=>(const CopyPlace&) const = default;
};
BOOST_DESCRIBE_STRUCT(CopyPlace, (), (name, included))

inline constexpr std::string_view kCopyMounts = "/data";
inline constexpr std::string_view kCopyKeyFile = "/run/secrets/key";

struct CopyJob {
  enum class Role {
    kSend,
    kReceive,
    kFinish,    // Beside the receiver: tells it that the service has stopped.
    kSetAside,  // Puts all that the place has out of a task's sight.
    kDiscard,   // Deletes what the receiver has not put in place.
    kPrune,     // Deletes what the copy `id` has set aside.
  };

  Role role = Role::kSend;
  std::string id;  // Of the copy: 1 to 32 of a-z and 0-9.
  std::vector<CopyPlace> places;
  std::string peer;        // For kSend: the receiver's host name.
  std::int64_t limit = 0;  // For kSend: bytes a second until the last pass. Zero for no limit.
  std::string order;       // For kFinish: the receiver repeats it when it is done.

  bool operator==(const CopyJob&) const = default;
};

struct CopyReport {
  enum class Phase {
    kStarting,  // It waits for the other side, or counts the files.
    kCopying,
    kReady,  // Further passes would leave no less for the last one.
    kLastPass,
    kDone,    // For the receiver: the copy is the same, durable and in place.
    kFailed,  // For good. A copier that has only lost its connection tries again.
  };

  Phase phase = Phase::kStarting;
  std::string error;  // Why it has failed, or else what it waits for.
  std::int64_t files = 0;
  std::int64_t bytes = 0;       // In all the places, without holes.
  std::int64_t bytes_done = 0;  // Of those, in the first pass.
  std::int64_t rate = 0;        // Bytes a second, lately.
  std::int64_t passes = 0;      // That have ended.
  Duration first_pass{};        // How long that took.
  // How long the last pass is expected to take, and at kDone how long it took.
  Duration last_pass{};
  std::string order;  // At kDone.

  bool operator==(const CopyReport&) const = default;
};

std::span<const std::string_view> EnumNames(CopyJob::Role role);

// Each is one line of JSON with a format version.
std::string EncodeCopyJob(const CopyJob& job);
Result<CopyJob> DecodeCopyJob(std::string_view text);
std::string EncodeCopyReport(const CopyReport& report);
Result<CopyReport> DecodeCopyReport(std::string_view text);

}  // namespace swarmctl::state
