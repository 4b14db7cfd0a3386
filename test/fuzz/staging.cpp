#include "test/fuzz/staging.hpp"

#include <cstdlib>
#include <filesystem>

#include "copier/limits.hpp"
#include "copier/staging.hpp"

namespace swarmctl::test {
namespace {

using namespace copier;

// Every name below the folder, but for the staging folder, with what any change to it would alter.
std::string Describe(int folder) {
  std::string text;
  for (const auto& name : NamesIn(folder)) {
    if (name == "staging") continue;
    const Stat stat = StatAt(folder, name.c_str()).value();
    text +=
        fmt::format("{} {} {} {} {} {} {}.{} {}\n", name, stat.st_ino, stat.st_mode, stat.st_uid,
                    stat.st_nlink, stat.st_mtim.tv_nsec, stat.st_ctim.tv_sec, stat.st_ctim.tv_nsec,
                    S_ISDIR(stat.st_mode) ? Describe(*OpenFolder(folder, name.c_str()))
                                          : ReadSmallFile(folder, name.c_str()).value_or(""));
  }
  return text;
}

class Sandbox {
 public:
  Sandbox() : path_(std::filesystem::temp_directory_path() / "swarmctl-fuzz-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
    top_ = OpenFolder(AT_FDCWD, path_.c_str());
    ReplaceFile(*EnsureFolder(*top_, "outside"), "sentinel", "untouched", false);
    pristine_ = Describe(*top_);
  }
  ~Sandbox() { RemoveTree(AT_FDCWD, path_.c_str()); }

  Fd FreshStaging() const {
    RemoveTree(*top_, "staging");
    return EnsureFolder(*top_, "staging");
  }
  bool IsPristine() const { return Describe(*top_) == pristine_; }

 private:
  std::string path_;
  Fd top_;
  std::string pristine_;
};

// Each message has its length before it. A receiver would stop at the first that it refuses; going
// on reaches more.
void Feed(Staging& staging, std::string_view input) {
  staging.GoToTop();
  for (Reader messages(input); !messages.AtEnd();) {
    try {
      Reader message(messages.Bytes());
      const Op op = message.TakeOp();
      staging.Apply(op, message);
    } catch (const Fatal&) {
      continue;
    }
  }
  staging.Contents().Digest();
}

}  // namespace

void FuzzStaging(std::string_view input) {
  static const Sandbox sandbox;
  const Fd folder = sandbox.FreshStaging();
  // The second round is a restarted receiver, which finds what the first has left.
  for (int round = 0; round < 2; ++round) {
    Staging staging(*folder, kLeastBlock);
    Feed(staging, input);
    if (!sandbox.IsPristine()) std::abort();
    if (staging.Contents().blocks > 10'000) break;
  }
}

}  // namespace swarmctl::test
