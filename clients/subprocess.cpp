#include "clients/subprocess.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <array>
#include <cerrno>
#include <system_error>

#include "base/text.hpp"

namespace swarmctl::clients {
namespace {

constexpr std::size_t kLongestProgramOutput = 1UL << 20U;

}  // namespace

Result<pid_t> Spawn(std::vector<std::string> command, int socket) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
  pid_t pid = 0;
  const int code = posix_spawnp(&pid, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(socket);
  if (code == 0) return pid;
  return Error{
      fmt::format("cannot run {}: {}", Quote(command[0]), std::generic_category().message(code))};
}

Result<Finished> RunProgram(std::vector<std::string> command, std::string_view input) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return Error{"cannot make a socket: " + std::generic_category().message(errno)};
  }
  const int ours = ends[0];
  const auto child = Spawn(std::move(command), ends[1]);
  if (!child) {
    close(ours);
    return child.error();
  }
  // A program that does not read its input shows that by its exit status.
  send(ours, input.data(), input.size(), MSG_NOSIGNAL);
  shutdown(ours, SHUT_WR);

  Finished finished;
  std::array<char, 4096> block{};
  while (finished.output.size() < kLongestProgramOutput) {
    const auto size = TEMP_FAILURE_RETRY(read(ours, block.data(), block.size()));
    if (size <= 0) break;
    finished.output.append(block.data(), size);
  }
  close(ours);
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(*child, &status, 0));
  finished.succeeded = status == 0;
  return finished;
}

}  // namespace swarmctl::clients
