#include "clients/ssh_host.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "clients/subprocess.hpp"

namespace swarmctl::clients {
namespace {

// ssh hands these words to shells at both ends, so only plain ones may pass.
bool IsPlainWord(std::string_view text, std::string_view also) {
  return !text.empty() && !text.starts_with('-') && std::ranges::all_of(text, [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '.' || c == '-' || c == '_' ||
           also.find(c) != std::string_view::npos;
  });
}

}  // namespace

Result<std::vector<std::string>> SshCommand(std::string_view url) {
  // The address stays out of the message: it may hold a password.
  const Error malformed{
      "an ssh address must read ssh://[USER@]HOST[:PORT][/SOCKET], with no password"};
  if (!url.starts_with("ssh://")) return malformed;
  url.remove_prefix(std::string_view("ssh://").size());
  auto host = url.substr(0, url.find('/'));
  const auto socket = url.substr(host.size());

  std::vector<std::string> command = {"ssh", "-o", "ConnectTimeout=30", "-T"};
  if (const auto at = host.rfind('@'); at != std::string_view::npos) {
    if (!IsPlainWord(host.substr(0, at), "@")) return malformed;
    command.insert(command.end(), {"-l", std::string(host.substr(0, at))});
    host.remove_prefix(at + 1);
  }
  if (const auto colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    const auto port = ParseInteger(host.substr(colon + 1)).value_or(0);
    if (port < 1 || port > 65535) return malformed;
    command.insert(command.end(), {"-p", std::to_string(port)});
    host = host.substr(0, colon);
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!IsPlainWord(host, ":")) return malformed;
  command.insert(command.end(), {"--", std::string(host), "docker"});
  if (socket.size() > 1) {
    if (!IsPlainWord(socket, "/")) return malformed;
    command.insert(command.end(), {"--host", "unix://" + std::string(socket)});
  }
  command.insert(command.end(), {"system", "dial-stdio"});
  return command;
}

Result<DockerHost> ParseSshHost(std::string_view url) {
  auto command = SshCommand(url);
  if (!command) return command.error();
  // Each ssh ends when its connection is closed, and is reaped at the next dial.
  auto dial = [words = std::move(*command),
               children = std::vector<pid_t>()]() mutable -> Result<int> {
    std::erase_if(children, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
    const auto child = Spawn(words);
    if (!child) return child.error();
    children.push_back(child->pid);
    fcntl(child->socket, F_SETFL, O_NONBLOCK);
    return child->socket;
  };
  // Naming a socket, which is never opened, keeps libcurl from resolving the URL's host.
  return DockerHost{
      std::string(url), "http://docker", {.unix_socket = "ssh", .dial = std::move(dial)}};
}

}  // namespace swarmctl::clients
