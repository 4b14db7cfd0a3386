#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/time.hpp"
#include "state/copy_job.hpp"

namespace swarmctl::copier {

// Writes one line to stdout.
void PrintReport(const state::CopyReport& report);

struct Options {
  std::string mounts{state::kCopyMounts};
  std::string key_file{state::kCopyKeyFile};
  std::uint16_t port = 7873;
  std::string listen_address;  // Empty for all.
  std::string mount_table = "/proc/self/mountinfo";
  // How long the last pass waits for a writer to end.
  Duration writer_patience = std::chrono::seconds(20);
  // A write sets a file's ctime before its data has landed, which is taken to need at most this.
  Duration longest_write = std::chrono::seconds(10);
  // Called from any thread, but one call at a time.
  std::function<void(const state::CopyReport&)> report = PrintReport;
};

// Does the job, and then waits, since Swarm would restart a task that ended. It takes over the
// process: SIGTERM ends that at once with status 0, which is safe at any moment.
int Run(const state::CopyJob& job, const Options& options = {});

}  // namespace swarmctl::copier
