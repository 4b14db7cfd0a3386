#pragma once

#include <gmock/gmock.h>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "copier/files.hpp"
#include "state/copy_job.hpp"

namespace swarmctl::test {

using Path = std::filesystem::path;
using Phase = state::CopyReport::Phase;
using Role = state::CopyJob::Role;

inline constexpr std::uint16_t kCopierPort = 7873;

// Throws if it does not come true in a minute.
void AwaitThat(std::string_view what, const std::function<bool()>& holds);
// Throws if it fails.
std::string Shell(const Path& folder, const std::string& script);
std::string Noise(std::size_t size, std::uint64_t seed);
void WriteFile(const Path& path, std::string_view bytes);
void Overwrite(const Path& path, std::uint64_t offset, std::string_view bytes);

// A process with only the capabilities that its role gets in Swarm.
class Copier {
 public:
  Copier(Role role, const std::vector<std::string>& arguments, Path log);
  // Kills it.
  ~Copier();

  state::CopyReport Last() const;
  // Throws if it ends in another phase.
  state::CopyReport Await(Phase phase) const;
  // Returns when a pass that began after the call has ended, and the next one too.
  void AwaitPasses() const;
  // Of its system calls, to files and sockets alike.
  std::int64_t BytesRead() const { return Counter("rchar"); }
  std::int64_t BytesWritten() const { return Counter("wchar"); }
  void Signal(int signal) const;
  // Returns its wait status.
  int Terminate();

 private:
  std::int64_t Counter(std::string_view name) const;

  pid_t pid_;
  Path log_;
};

enum class Medium { kDisk, kMemory, kDiskToMemory };

// Two nodes' volumes, mounted as Docker mounts them, in namespaces of the test's own.
class Rig {
 public:
  explicit Rig(Medium medium = Medium::kMemory, int places = 1,
               const std::string& destination_options = "size=1g");
  ~Rig();

  Path Source(int place = 0) const { return Volume("source", place); }
  Path Destination(int place = 0) const { return Volume("destination", place); }
  Path Staged() const { return Destination() / (".swarmctl-incoming-" + job.id); }
  Path Folder() const { return root_; }
  // Whether the source's file system lets the last pass skip files.
  bool MaySkip() const;

  // Every role but the sender's runs at the destination.
  std::unique_ptr<Copier> Start(Role role);
  state::CopyReport Run(Role role) { return Start(role)->Await(Phase::kDone); }
  void StartBoth();
  // Gives the order, and expects an exact copy.
  void Finish();
  // What rsync finds.
  std::string Differences() const;

  state::CopyJob job{.id = "c1", .peer = "127.0.0.1", .order = "order-1"};
  std::string key = "the right key";
  std::string mount_table = "/proc/self/mountinfo";
  std::string writer_patience = "20s";
  std::string longest_write = "10s";
  std::unique_ptr<Copier> sender;
  std::unique_ptr<Copier> receiver;

 private:
  Path Volume(std::string_view node, int place) const;

  Path root_;
  int started_ = 0;
};

}  // namespace swarmctl::test
