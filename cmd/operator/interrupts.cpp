#include "cmd/operator/interrupts.hpp"

#include <csignal>
#include <initializer_list>

namespace swarmctl::cmd {
namespace {

// NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables): a handler can reach no other.
volatile std::sig_atomic_t signalled = 0;

void NoteSignal(int signal) {
  signalled = 1;
  std::signal(signal, SIG_DFL);
}

void HandleSignals(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // Under nohup, a hang-up must stay ignored.
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

}  // namespace

Interrupts::Interrupts() { HandleSignals(NoteSignal); }
Interrupts::~Interrupts() { HandleSignals(SIG_DFL); }
bool Interrupts::Any() { return signalled != 0; }

}  // namespace swarmctl::cmd
