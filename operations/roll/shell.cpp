#include "clients/shell_command.hpp"
#include "operations/roll/runner.hpp"

namespace swarmctl::operations {
namespace {

class InShellCommand final : public NodeCommand {
 public:
  explicit InShellCommand(clients::ShellCommand shell) : shell_(shell) {}
  std::optional<int> ExitCode() override { return shell_.ExitCode(); }
  bool AnyProcessLeft() const override { return shell_.AnyProcessLeft(); }
  void Signal(int signal) const override { shell_.Signal(signal); }

 private:
  clients::ShellCommand shell_;
};

}  // namespace

StartCommand InShell(std::string command) {
  return [command =
              std::move(command)](const state::Node& node) -> Result<std::unique_ptr<NodeCommand>> {
    const auto shell = clients::ShellCommand::Start(command, {{"NODE_ID", node.id.text},
                                                              {"NODE_HOSTNAME", node.hostname},
                                                              {"NODE_ADDRESS", node.address}});
    if (!shell) return shell.error();
    return std::unique_ptr<NodeCommand>(std::make_unique<InShellCommand>(*shell));
  };
}

}  // namespace swarmctl::operations
