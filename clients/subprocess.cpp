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

Result<Child> Spawn(std::vector<std::string> command) {
  const auto failure = [&](int code) {
    return Error{
        fmt::format("cannot run {}: {}", Quote(command[0]), std::generic_category().message(code))};
  };
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return failure(errno);
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  Child child{.socket = ends[0]};
  const int code =
      posix_spawnp(&child.pid, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (code == 0) return child;
  close(ends[0]);
  return failure(code);
}

Result<Finished> RunProgram(std::vector<std::string> command, std::string_view input) {
  const auto child = Spawn(std::move(command));
  if (!child) return child.error();
  // A program that does not read its input shows that by its exit status.
  send(child->socket, input.data(), input.size(), MSG_NOSIGNAL);
  shutdown(child->socket, SHUT_WR);

  Finished finished;
  std::array<char, 4096> block{};
  while (finished.output.size() < kLongestProgramOutput) {
    const auto size = TEMP_FAILURE_RETRY(read(child->socket, block.data(), block.size()));
    if (size <= 0) break;
    finished.output.append(block.data(), size);
  }
  close(child->socket);
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
  finished.succeeded = status == 0;
  return finished;
}

}  // namespace swarmctl::clients
