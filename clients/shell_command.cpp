#include "clients/shell_command.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>
#include <system_error>
#include <vector>

#include "clients/docker_cli.hpp"
#include "clients/docker_host.hpp"

namespace swarmctl::clients {
namespace {

// Those that have a living process. A shell's own group is not enough: timeout(1) makes another.
std::set<pid_t> GroupsOfSession(pid_t session) {
  std::set<pid_t> groups;
  std::error_code error;
  for (std::filesystem::directory_iterator process("/proc", error), end; !error && process != end;
       process.increment(error)) {
    std::string stat;
    std::getline(std::ifstream(process->path() / "stat"), stat, '\0');
    // The fields follow the program's name, which is in parentheses and may hold anything.
    const auto name_end = stat.rfind(')');
    if (name_end == std::string::npos) continue;
    std::istringstream fields(stat.substr(name_end + 1));
    char state = 0;
    pid_t parent = 0;
    pid_t group = 0;
    pid_t its_session = 0;
    if (fields >> state >> parent >> group >> its_session && its_session == session && group > 1 &&
        state != 'Z')
      groups.insert(group);
  }
  return groups;
}

}  // namespace

Result<ShellCommand> ShellCommand::Start(std::string command,
                                         const std::map<std::string, std::string>& variables) {
  auto environment = ProcessEnvironment();
  for (const auto& [name, value] : variables) environment[name] = value;
  std::vector<std::string> settings;
  settings.reserve(environment.size());
  for (const auto& [name, value] : environment)
    settings.emplace_back(name).append("=").append(value);
  std::vector<char*> pointers;
  pointers.reserve(settings.size() + 1);
  for (auto& setting : settings) pointers.push_back(setting.data());
  pointers.push_back(nullptr);
  std::string shell = "/bin/sh";
  std::string flag = "-c";
  const std::array<char*, 4> arguments{shell.data(), flag.data(), command.data(), nullptr};

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  // We ignore SIGPIPE, and a pipeline in the command must not inherit that.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t usual;
  sigemptyset(&usual);
  sigaddset(&usual, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &usual);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSID);
  pid_t pid = 0;
  const int code =
      posix_spawn(&pid, shell.c_str(), &actions, &attributes, arguments.data(), pointers.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) return Error{"cannot run /bin/sh: " + std::generic_category().message(code)};
  return ShellCommand(pid);
}

std::optional<int> ShellCommand::ExitCode() {
  int status = 0;
  if (!exit_code_ && waitpid(pid_, &status, WNOHANG) == pid_)
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  return exit_code_;
}

bool ShellCommand::AnyProcessLeft() const { return !GroupsOfSession(pid_).empty(); }

void ShellCommand::Signal(int signal) const {
  auto groups = GroupsOfSession(pid_);
  if (!exit_code_) groups.insert(pid_);
  for (const auto group : groups) killpg(group, signal);
}

}  // namespace swarmctl::clients
