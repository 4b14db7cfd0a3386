#include "clients/ssh_host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <thread>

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

struct PrivateListener {
  int socket = -1;
  std::string path;
};

// A listening socket with no name in the file system, so nothing is left however we end. It is
// reached through a descriptor that this process keeps open.
Result<PrivateListener> ListenPrivately() {
  std::string folder = "/tmp/swarmctl-XXXXXX";
  const int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_un address{.sun_family = AF_UNIX};
  int handle = -1;
  if (listener >= 0 && mkdtemp(folder.data()) != nullptr) {
    (folder + "/ssh").copy(address.sun_path, sizeof(address.sun_path) - 1);
    if (bind(listener, reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 &&
        listen(listener, SOMAXCONN) == 0) {
      handle = open(address.sun_path, O_PATH | O_CLOEXEC);
    }
  }
  const int code = errno;
  unlink(address.sun_path);
  rmdir(folder.c_str());
  if (handle >= 0) return PrivateListener{listener, fmt::format("/proc/self/fd/{}", handle)};
  close(listener);
  return Error{"cannot make a socket for ssh in /tmp: " + std::generic_category().message(code)};
}

// Each ssh ends when its connection is closed, and is reaped at the next.
void ServeWithSsh(int listener, const std::vector<std::string>& command) {
  std::vector<pid_t> children;
  for (;;) {
    const auto connection = TEMP_FAILURE_RETRY(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    if (connection < 0) break;
    std::erase_if(children, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
    if (const auto child = Spawn(command, static_cast<int>(connection))) {
      children.push_back(*child);
    } else {
      // Where ssh's own complaints go.
      fmt::print(stderr, "{}\n", child.error().message);
    }
  }
  close(listener);
}

}  // namespace

Result<std::vector<std::string>> SshCommand(std::string_view url) {
  // The address stays out of the message: it may hold a password.
  Error malformed{"an ssh address must read ssh://[USER@]HOST[:PORT][/SOCKET], with no password"};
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
  // libcurl 7.88 connects even a socket that it is told is connected, so it needs one to call.
  const auto listener = ListenPrivately();
  if (!listener) return listener.error();
  std::thread(ServeWithSsh, listener->socket, std::move(*command)).detach();
  return DockerHost{std::string(url), "http://docker", {.unix_socket = listener->path}};
}

}  // namespace swarmctl::clients
