#include "cmd/ui/ui_command.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <CLI/CLI.hpp>
#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <cstdlib>

#include "cmd/invocation.hpp"
#include "cmd/options.hpp"
#include "cmd/terminal.hpp"
#include "cmd/ui/address.hpp"
#include "cmd/ui/page_routes.hpp"
#include "cmd/ui/sources.hpp"
#include "operations/config/config.hpp"
#include "operations/config/engine_choice.hpp"

namespace swarmctl::cmd {
namespace {

struct UiArguments {
  std::string listen = "127.0.0.1:0";
  EngineChoice engine;
};

std::string NewPageToken() {
  std::array<unsigned char, 16> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot make a random token");
  }
  return fmt::format("{:02x}", fmt::join(bytes, ""));
}

int RunUi(const UiArguments& arguments) {
  const auto address = ui::ParsePageAddress(arguments.listen);
  if (!address) return Fail({"--listen: " + address.error().message}, kExitUsage);
  const auto environment = arguments.engine.Apply(clients::ProcessEnvironment());
  const auto config = operations::ParseClusterConfig(environment);
  if (!config) return Fail(config.error(), kExitUsage);
  ComplainOfUnknownVariables(environment);

  clients::AsioLoop loop;
  ui::Readings readings([&loop] { return loop.Now(); },
                        ui::EngineSources(loop, environment, config->docker));
  ui::Site site{*address, NewPageToken(), [&](std::int64_t since) {
                  auto state = readings.Poll(since);
                  state["engine"] = config->docker.name;
                  return state;
                }};
  telemetry::Metrics unexported;
  const auto serve = [&site](const auto& request, auto, auto respond) {
    respond(ui::ServePage(site, request));
  };
  // A large cluster's first answer may take a while through a tunnel.
  api::Server server(loop, unexported, serve, {.client_time = std::chrono::seconds(60)});
  const auto port = server.Listen(*address);
  if (!port) return Fail(port.error());
  site.address.port = *port;

  bool stop_asked = false;
  boost::asio::signal_set signals(loop.Context(), SIGINT, SIGTERM);
  signals.async_wait([&stop_asked](const boost::system::error_code&, int) { stop_asked = true; });
  if (!ui::IsLoopback(site.address)) {
    Complain("other machines can reach this address, and the page and its token are not encrypted");
  }
  Print(ui::PageUrl(site.address, site.token) + "\n");
  if (CanAsk()) Complain("open this URL in a browser; Ctrl-C stops the server");
  loop.RunUntil([&stop_asked] { return stop_asked; });
  // A read may be waiting on a hung Engine, and there is nothing to save, so no destructor runs.
  std::_Exit(kExitSuccess);
}

}  // namespace

void AddUiCommand(CLI::App& app, int& exit_code) {
  const auto arguments = std::make_shared<UiArguments>();
  auto* command =
      app.add_subcommand("ui", "Serve a live, read-only page of the cluster, and print its URL");
  command
      ->add_option("--listen", arguments->listen,
                   "IP:PORT, or :PORT for loopback; the port 0 takes a free one")
      ->type_name("ADDRESS")
      ->capture_default_str();
  AddEngineOptions(*command, arguments->engine);
  command->callback([arguments, &exit_code] { exit_code = RunUi(*arguments); });
}

}  // namespace swarmctl::cmd
