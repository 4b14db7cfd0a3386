#include "copier/copier.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>

#include "copier/chores.hpp"
#include "copier/receiver.hpp"
#include "copier/reporter.hpp"
#include "copier/sender.hpp"

namespace swarmctl::copier {
namespace {

void TakeOverProcess() {
  std::signal(SIGTERM, [](int) { _exit(0); });
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGIO, SIG_IGN);  // Someone has opened a file while we held its lease.
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Large tables go back to the system when they are freed or have grown.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

void RunRole(const state::CopyJob& job, const Options& options, Reporter& reporter) {
  switch (job.role) {
    using enum state::CopyJob::Role;
    case kSend:
      return RunSender(job, options, reporter);
    case kReceive:
      return RunReceiver(job, options, reporter);
    case kFinish:
      return reporter.Set(LeaveOrder(job, options));
    case kSetAside:
      return reporter.Set(SetAside(job, options));
    case kDiscard:
      return reporter.Set(Discard(job, options));
    case kPrune:
      return reporter.Set(Prune(job, options));
  }
}

}  // namespace

void PrintReport(const state::CopyReport& report) {
  std::fputs((state::EncodeCopyReport(report) + "\n").c_str(), stdout);
  std::fflush(stdout);
}

int Run(const state::CopyJob& job, const Options& options) {
  TakeOverProcess();
  Reporter reporter(options.report);
  try {
    RunRole(job, options, reporter);
  } catch (const std::exception& error) {
    reporter.Fail(error.what());
  }
  while (true) pause();
}

}  // namespace swarmctl::copier
