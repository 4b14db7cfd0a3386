#include "test/simulation/storm/sweep.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <system_error>
#include <thread>

#include "base/json.hpp"
#include "test/simulation/seeds.hpp"

namespace swarmctl::test {
namespace {

constexpr std::int64_t kSeedsInALongRun = 500;
constexpr std::int64_t kSeedsWorthAProcess = 50;

// Chance moves a count by about its square root, so the shorter the run, the more is allowed for
// that. A short run may use up all that the shortest long one may.
std::int64_t MostAllowed(double ceiling, std::int64_t seeds) {
  const auto expected = ceiling * static_cast<double>(std::max(seeds, kSeedsInALongRun)) / 1000;
  return static_cast<std::int64_t>(std::ceil(expected + 3 * std::sqrt(expected)));
}

// Runs every `stride`th seed. A violation is printed at once, since the end may be far off.
Findings RunShare(const Sweep& sweep, std::int64_t first, std::int64_t last, std::int64_t stride) {
  Findings all;
  for (auto seed = first; seed <= last; seed += stride) {
    Findings findings;
    try {
      findings = sweep.run(seed);
    } catch (const std::exception& error) {
      findings.violations.push_back(fmt::format("thrown: {}", error.what()));
    }
    for (const auto& [name, count] : findings.counts) all.counts[name] += count;
    if (findings.violations.empty()) continue;
    all.violations.push_back(fmt::format("seed {}: {}", seed, findings.violations.front()));
    fmt::print("{}\n", all.violations.back());
    std::fflush(stdout);
  }
  return all;
}

// A process that runs a share of the seeds, and leaves its findings in a file.
class SweepWorker {
 public:
  explicit SweepWorker(const std::function<Findings()>& work) {
    std::fflush(nullptr);
    if (file_) process_ = fork();
    if (process_ < 0) throw std::system_error(errno, std::generic_category(), "no worker");
    if (process_ > 0) return;
    const auto findings = work();
    json::object counts;
    for (const auto& [name, count] : findings.counts) counts[name] = count;
    const json::array violations(findings.violations.begin(), findings.violations.end());
    fmt::print(file_.get(), "{}",
               ToJsonText(json::object{{"counts", counts}, {"violations", violations}}));
    _exit(std::fflush(nullptr) == 0 ? 0 : 1);
  }

  void AddTo(Findings& all) const {
    int status = 0;
    if (waitpid(process_, &status, 0) < 0 || status != 0) {
      all.violations.push_back(fmt::format("a worker died, with the wait status {}", status));
      return;
    }
    std::string text;
    if (std::fseek(file_.get(), 0, SEEK_SET) != 0)
      throw std::system_error(errno, std::generic_category(), "no findings");
    for (int c = std::fgetc(file_.get()); c != EOF; c = std::fgetc(file_.get()))
      text += static_cast<char>(c);
    const auto findings = ParseJson(text).value();
    for (const auto& count : JsonView(findings)["counts"].Object())
      all.counts[count.key()] += count.value().as_int64();
    std::ranges::copy(JsonView(findings)["violations"].Strings(),
                      std::back_inserter(all.violations));
  }

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{std::tmpfile(), std::fclose};
  pid_t process_ = -1;
};

Findings RunOnEveryCore(const Sweep& sweep, std::int64_t first, std::int64_t last) {
  const char* asked = std::getenv("SWARMCTL_JOBS");
  const auto jobs = std::min<std::int64_t>(
      asked != nullptr ? ParseInteger(asked).value() : std::thread::hardware_concurrency(),
      (last - first + 1) / kSeedsWorthAProcess);
  if (jobs < 2) return RunShare(sweep, first, last, 1);
  std::vector<SweepWorker> workers;
  workers.reserve(jobs);
  for (std::int64_t job = 0; job < jobs; ++job)
    workers.emplace_back([&] { return RunShare(sweep, first + job, last, jobs); });
  Findings all;
  for (const auto& worker : workers) worker.AddTo(all);
  return all;
}

// As a table for the docs. ctest hides what a passing test prints, but keeps it in LastTest.log.
void PrintCounts(const Sweep& sweep, Findings::Counts counts, std::int64_t seeds) {
  for (const auto& [name, ceiling] : sweep.ceilings) counts.try_emplace(ExceptionCount(name));
  fmt::print("| {}, {} seeds | Count | Most allowed |\n|---|---|---|\n",
             testing::UnitTest::GetInstance()->current_test_info()->name(), seeds);
  Findings::Counts allowed;
  for (const auto& [name, ceiling] : sweep.ceilings)
    allowed[ExceptionCount(name)] = MostAllowed(ceiling, seeds);
  for (const auto& [name, count] : counts) {
    fmt::print("| {} | {} | {} |\n", name, count,
               allowed.contains(name) ? std::to_string(allowed.at(name)) : "");
  }
}

}  // namespace

std::vector<std::string> JudgeCounts(const Sweep& sweep, const Findings::Counts& counts,
                                     std::int64_t seeds) {
  std::vector<std::string> faults;
  for (const auto& [name, count] : counts) {
    if (name.starts_with("work: ") || name.starts_with("fault: ")) continue;
    const auto ceiling = name.starts_with(kException)
                             ? sweep.ceilings.find(name.substr(kException.size()))
                             : sweep.ceilings.end();
    if (ceiling == sweep.ceilings.end()) {
      faults.push_back(fmt::format("{}: it has no ceiling", name));
    } else if (const auto most = MostAllowed(ceiling->second, seeds); count > most) {
      faults.push_back(fmt::format("{}: {} times, where {} are allowed", name, count, most));
    }
  }
  for (const auto& name : sweep.must_happen) {
    if (seeds >= kSeedsInALongRun && (!counts.contains(name) || counts.at(name) == 0))
      faults.push_back(fmt::format("{}: it never happened", name));
  }
  return faults;
}

void RunSweep(const Sweep& sweep) {
  const auto [first, last] = ChosenSeeds(sweep.quick_seeds, sweep.full_seeds);
  const auto all = RunOnEveryCore(sweep, first, last);
  PrintCounts(sweep, all.counts, last - first + 1);
  for (const auto& violation : all.violations)
    ADD_FAILURE() << violation << "\nReplay it with SWARMCTL_TRACE=1 SWARMCTL_SEEDS=<the seed>";
  for (const auto& fault : JudgeCounts(sweep, all.counts, last - first + 1)) ADD_FAILURE() << fault;
}

}  // namespace swarmctl::test
