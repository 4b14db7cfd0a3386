#include "test/copier/rig.hpp"

#include <linux/capability.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <csignal>
#include <fstream>
#include <random>
#include <thread>

#include "base/file.hpp"
#include "copier/errors.hpp"

namespace swarmctl::test {
namespace {

using copier::Must;

void MountOn(const Path& target, const Path& source, const char* type, unsigned long flags,
             const std::string& options = "") {
  std::filesystem::create_directories(target);
  Must(mount(source.c_str(), target.c_str(), type, flags, options.c_str()), "mount",
       target.c_str());
}

void EnterOwnNamespaces() {
  Must(unshare(CLONE_NEWNS | CLONE_NEWNET), "create", "namespaces, which needs root");
  Must(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "detach", "the mounts");
  const copier::Fd any(socket(AF_INET, SOCK_DGRAM, 0));
  ifreq loopback{};
  std::strcpy(loopback.ifr_name, "lo");
  loopback.ifr_flags = IFF_UP;
  Must(ioctl(*any, SIOCSIFFLAGS, &loopback), "bring up", "lo");
}

std::uint64_t CapabilitiesOf(Role role) {
  if (role == Role::kSend) return 1U << CAP_DAC_READ_SEARCH | 1U << CAP_LEASE;
  return 1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID |
         1U << CAP_MKNOD | 1U << CAP_SETFCAP;
}

}  // namespace

void AwaitThat(std::string_view what, const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline)
      throw std::runtime_error(fmt::format("waited in vain for {}", what));
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

std::string Shell(const Path& folder, const std::string& script) {
  FILE* pipe =
      popen(fmt::format("exec 2>&1; set -e; cd '{}'\n{}", folder.c_str(), script).c_str(), "r");
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += static_cast<char>(c);
  if (pclose(pipe) != 0) throw std::runtime_error(fmt::format("{} failed: {}", script, output));
  return output;
}

std::string Noise(std::size_t size, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::string bytes(size + sizeof seed, '\0');
  for (std::size_t at = 0; at < size; at += sizeof seed) {
    const auto word = random();
    std::memcpy(bytes.data() + at, &word, sizeof word);
  }
  bytes.resize(size);
  return bytes;
}

void WriteFile(const Path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

void Overwrite(const Path& path, std::uint64_t offset, std::string_view bytes) {
  const copier::Fd fd(Must(open(path.c_str(), O_WRONLY | O_CLOEXEC), "open", path.c_str()));
  copier::WriteAt(*fd, bytes, offset, path.c_str());
}

Copier::Copier(Role role, const std::vector<std::string>& arguments, Path log)
    : log_(std::move(log)) {
  std::vector<char*> argv{const_cast<char*>(COPIER_DRIVER)};
  for (const auto& argument : arguments) argv.push_back(const_cast<char*>(argument.c_str()));
  argv.push_back(nullptr);
  const copier::Fd out(open(log_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  pid_ = Must(fork(), "start", "a copier");
  if (pid_ > 0) return;
  for (unsigned capability = 0; capability < 64; ++capability)
    if ((CapabilitiesOf(role) >> capability & 1) == 0) prctl(PR_CAPBSET_DROP, capability);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(*out, STDOUT_FILENO);
  execv(argv[0], argv.data());
  _exit(127);
}

Copier::~Copier() {
  if (pid_ == 0) return;
  Signal(SIGKILL);
  waitpid(pid_, nullptr, 0);
}

void Copier::Signal(int signal) const { kill(pid_, signal); }

int Copier::Terminate() {
  Signal(SIGTERM);
  int status = -1;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return status;
}

state::CopyReport Copier::Last() const {
  const auto log = ReadFile(log_, 1 << 20).value();
  const auto lines = Split(log, '\n');
  if (lines.size() < 2) return {};
  return state::DecodeCopyReport(lines[lines.size() - 2]).value();
}

state::CopyReport Copier::Await(Phase phase) const {
  state::CopyReport report;
  AwaitThat("a phase", [&] {
    if (siginfo_t end{};
        waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0)
      throw std::runtime_error("the copier has exited");
    report = Last();
    return report.phase == phase || report.phase >= Phase::kDone;
  });
  if (report.phase != phase) throw std::runtime_error(state::EncodeCopyReport(report));
  return report;
}

void Copier::AwaitPasses() const {
  // A line may be a second old, so counting begins with a fresh one.
  for (const int more : {1, 4}) {
    const auto passes = Last().passes;
    AwaitThat("more passes", [&] {
      const auto report = Last();
      if (report.phase == Phase::kFailed) throw std::runtime_error(report.error);
      return report.passes >= passes + more;
    });
  }
}

std::int64_t Copier::Counter(std::string_view name) const {
  const auto text = ReadFile(fmt::format("/proc/{}/io", pid_), 4096).value();
  return std::stoll(text.substr(text.find(name) + name.size() + 1));
}

Rig::Rig(Medium medium, int places, const std::string& destination_options) {
  EnterOwnNamespaces();
  // The folder for temporary files may be in memory, while the build is on a disk.
  std::string name = Path(COPIER_DRIVER).parent_path() / "rig-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) copier::ThrowErrno("create", name);
  root_ = std::filesystem::canonical(name);
  MountOn(root_, root_, nullptr, MS_BIND);
  if (medium == Medium::kMemory) MountOn(root_ / "source", "tmpfs", "tmpfs", 0);
  if (medium != Medium::kDisk)
    MountOn(root_ / "destination", "tmpfs", "tmpfs", 0, destination_options);
  for (int i = 0; i < places; ++i) {
    job.places.push_back({.name = fmt::format("v{}", i)});
    std::filesystem::create_directories(Source(i));
    std::filesystem::create_directories(Destination(i));
    MountOn(root_ / "from" / std::to_string(i), Source(i), nullptr, MS_BIND);
    MountOn(root_ / "from" / std::to_string(i), "", nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY);
    MountOn(root_ / "to" / std::to_string(i), Destination(i), nullptr, MS_BIND);
  }
}

Rig::~Rig() {
  sender.reset();
  receiver.reset();
  umount2(root_.c_str(), MNT_DETACH);
  EXPECT_EQ(std::system(fmt::format("rm -rf '{}'", root_.c_str()).c_str()), 0);
}

Path Rig::Volume(std::string_view node, int place) const {
  return root_ / node / fmt::format("v{}", place) / "_data";
}

bool Rig::MaySkip() const {
  struct statfs about{};
  statfs(Source().c_str(), &about);
  return about.f_type == EXT4_SUPER_MAGIC || about.f_type == XFS_SUPER_MAGIC;
}

std::unique_ptr<Copier> Rig::Start(Role role) {
  job.role = role;
  const auto own = root_ / std::to_string(++started_);
  WriteFile(own.string() + ".key", key);
  return std::make_unique<Copier>(
      role,
      std::vector<std::string>{state::EncodeCopyJob(job),
                               root_ / (role == Role::kSend ? "from" : "to"), own.string() + ".key",
                               std::to_string(kCopierPort), mount_table, writer_patience,
                               longest_write},
      own.string() + ".log");
}

void Rig::StartBoth() {
  receiver = Start(Role::kReceive);
  sender = Start(Role::kSend);
}

void Rig::Finish() {
  AwaitThat("the staging folder", [&] { return exists(Staged()); });
  Run(Role::kFinish);
  EXPECT_EQ(receiver->Await(Phase::kDone).order, job.order);
  EXPECT_EQ(Differences(), "");
}

std::string Rig::Differences() const {
  std::string found;
  for (int i = 0; i < std::ssize(job.places); ++i) {
    // In one direction rsync does not notice a hard link that only the other side has.
    for (const auto& [from, to] :
         {std::pair(Source(i), Destination(i)), {Destination(i), Source(i)}})
      found += Shell(root_, fmt::format("rsync -aHAXnic --delete --numeric-ids --modify-window=-1 "
                                        "--exclude=/.swarmctl-old-* '{}/' '{}/'",
                                        from.c_str(), to.c_str()));
  }
  return found;
}

}  // namespace swarmctl::test
