#include "cmd/stack/interrupts.hpp"

#include <unistd.h>
#include <csignal>
#include <string_view>
#include <tuple>

namespace swarmctl::cmd {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler can reach no other.
volatile std::sig_atomic_t held_signal = 0;

void HoldSignal(int signal) {
  constexpr std::string_view kWhy =
      "\nswarmctl: a service is stopped for its update, so this ends once it may start again. "
      "Interrupt again to leave it stopped.\n";
  held_signal = signal;
  std::signal(signal, SIG_DFL);
  std::ignore = write(STDERR_FILENO, kWhy.data(), kWhy.size());
}

}  // namespace

void HoldInterrupts(bool hold) {
  if (hold && held_signal != 0) return;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, a hang-up must stay ignored.
    if (std::signal(signal, hold ? HoldSignal : SIG_DFL) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  if (!hold && held_signal != 0) std::raise(held_signal);
}

}  // namespace swarmctl::cmd
