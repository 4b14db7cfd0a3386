#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/xattr.h>
#include <csignal>

#include "copier/metadata.hpp"
#include "test/copier/rig.hpp"

namespace swarmctl::test {
namespace {

using testing::HasSubstr;

// A writer that keeps no descriptor, and makes no system call when it writes.
class Mapping {
 public:
  explicit Mapping(const Path& path) : size_(file_size(path)) {
    const copier::Fd fd(open(path.c_str(), O_RDWR | O_CLOEXEC));
    bytes_ = static_cast<char*>(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0));
  }
  ~Mapping() { munmap(bytes_, size_); }

  void Store() { bytes_[100] = static_cast<char>(bytes_[100] + 1); }

 private:
  std::size_t size_;
  char* bytes_;
};

class OnEachMedium : public testing::TestWithParam<Medium> {};

TEST_P(OnEachMedium, HolesCapabilitiesAndLongPathsSurvive) {
  Rig rig(GetParam());
  Shell(rig.Source(), R"(
    truncate -s 1G sparse
    printf x | dd of=sparse bs=1 seek=500000000 conv=notrunc
    truncate -s 100K small-sparse
    printf x >>small-sparse
    head -c 1000000 /dev/zero >zeros
    echo program >capable
    chown 7:8 capable
    chmod 6755 capable
    setfattr -n security.capability -v 0x0100000200040000000000000000000000000000 capable
    mkdir -p .swarmctl-old-b/stale lost+found
    touch lost+found/kept)");
  create_directory(rig.Destination() / "lost+found");
  const std::string name(255, 'n');
  auto folder = copier::OpenFolder(AT_FDCWD, rig.Source().c_str());
  for (int depth = 0; depth < 20; ++depth) folder = copier::EnsureFolder(*folder, name.c_str());
  copier::ReplaceFile(*folder, "deep", "far down", false);
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  rig.Run(Role::kFinish);
  const auto report = rig.receiver->Await(Phase::kDone);
  EXPECT_EQ(report.files, 27);
  EXPECT_LT(report.bytes, 1'100'000);

  // rsync cannot follow such a path.
  const auto describe = [](const Path& top) {
    return Shell(top, R"(
      tar --sort=name --format=posix --pax-option=delete=atime,delete=ctime --xattrs \
        --xattrs-include='*' --exclude=.swarmctl-old-b --exclude=sparse -cf - . | sha256sum
      stat -c '%n %s %b' sparse small-sparse zeros
      dd if=sparse bs=1 skip=500000000 count=1 status=none)");
  };
  EXPECT_EQ(describe(rig.Destination()), describe(rig.Source()));
  EXPECT_FALSE(exists(rig.Destination() / ".swarmctl-old-b"));
}

TEST_P(OnEachMedium, AStoreToAPageThatWasAlreadyDirtyArrives) {
  // On one disk, the receiver's sync would write the source's pages back too.
  Rig rig(GetParam() == Medium::kDisk ? Medium::kDiskToMemory : Medium::kMemory);
  rig.longest_write = "0s";
  WriteFile(rig.Source() / "small", Noise(5000, 1));
  WriteFile(rig.Source() / "large", Noise(2'000'000, 2));
  {
    Mapping small(rig.Source() / "small");
    Mapping large(rig.Source() / "large");
    small.Store();
    large.Store();
    rig.StartBoth();
    rig.sender->AwaitPasses();
    rig.sender->Signal(SIGSTOP);
    small.Store();
    large.Store();
  }
  rig.Run(Role::kFinish);
  rig.sender->Signal(SIGCONT);
  rig.receiver->Await(Phase::kDone);
  EXPECT_EQ(rig.Differences(), "");
}

TEST_P(OnEachMedium, TheLastPassReadsOnlyWhatItMust) {
  Rig rig(GetParam());
  Shell(rig.Source(), "head -c 40000000 /dev/zero >cold");
  WriteFile(rig.Source() / "hot", Noise(2'000'000, 2));
  WriteFile(rig.Source() / "log-1", Noise(1'000'000, 3));
  rig.StartBoth();
  rig.sender->AwaitPasses();
  const auto read = rig.sender->BytesRead();
  const auto written = rig.sender->BytesWritten();
  Overwrite(rig.Source() / "hot", 1'000'000, "changed");
  rename(rig.Source() / "log-1", rig.Source() / "log-2");
  rig.Finish();
  EXPECT_LT(rig.sender->BytesWritten() - written, 100'000);
  // A live pass may read the changed files again until their ctime is old enough.
  EXPECT_EQ(rig.sender->BytesRead() - read < 40'000'000, rig.MaySkip());
}

TEST_P(OnEachMedium, AWriterThatIsStillThereFailsTheCopy) {
  Rig rig(GetParam());
  rig.writer_patience = "0s";
  WriteFile(rig.Source() / "table", Noise(5000, 1));
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  Overwrite(rig.Source() / "table", 0, "changed");
  const Mapping writer(rig.Source() / "table");
  rig.Run(Role::kFinish);
  EXPECT_THAT(rig.receiver->Await(Phase::kFailed).error,
              HasSubstr(R"(something still writes to "table" in "v0")"));
  EXPECT_FALSE(exists(rig.Destination() / "table"));
}

INSTANTIATE_TEST_SUITE_P(Copy, OnEachMedium, testing::Values(Medium::kDisk, Medium::kMemory));

TEST(Metadata, OfAFileThatChangesWhileItIsReadCanBeStored) {
  const Rig rig(Medium::kDisk);
  Shell(rig.Source(), "touch file file-copy; mkfifo pipe pipe-copy; setfacl -m u:7:r file");
  const auto top = copier::OpenFolder(AT_FDCWD, rig.Source().c_str());
  for (const auto& [name, change] : {std::pair("file", "chmod 751 file"),
                                     {"pipe", "rm pipe; touch pipe; setfattr -n user.a pipe"}}) {
    const auto stat = copier::StatAt(*top, name).value();
    Shell(rig.Source(), change);
    const auto metadata = copier::ReadMetadata(copier::Inode::Named(*top, name), stat);
    const auto copy = fmt::format("{}-copy", name);
    EXPECT_NO_THROW(copier::ApplyMetadata(copier::Inode::Named(*top, copy.c_str()), metadata));
  }
}

TEST(LastPass, WaitsForAWriterToEnd) {
  Rig rig(Medium::kDisk);
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  WriteFile(rig.Source() / "table", Noise(5000, 1));
  {
    Mapping writer(rig.Source() / "table");
    rig.Run(Role::kFinish);
    AwaitThat("the wait", [&] { return !rig.receiver->Await(Phase::kLastPass).error.empty(); });
    writer.Store();
  }
  rig.receiver->Await(Phase::kDone);
  EXPECT_EQ(rig.Differences(), "");
}

// Each of these changes the file "a/file" without an event that names it.
class UnnamedWrite : public testing::TestWithParam<const char*> {};

TEST_P(UnnamedWrite, Arrives) {
  Rig rig(Medium::kDisk);
  rig.longest_write = "0s";
  Shell(rig.Source(), "mkdir a b; echo old >a/file; touch b/x b/y");
  rig.StartBoth();
  rig.sender->AwaitPasses();
  rig.sender->Signal(SIGSTOP);
  Shell(rig.Source(), GetParam());
  rig.Run(Role::kFinish);
  rig.sender->Signal(SIGCONT);
  rig.receiver->Await(Phase::kDone);
  EXPECT_EQ(rig.Differences(), "");
}

INSTANTIATE_TEST_SUITE_P(LastPass, UnnamedWrite,
                         testing::Values("ln a/file b/link; echo new >b/link; rm b/link",
                                         "ln a/file b/link; echo new >b/link",
                                         "ln a/file b/link; echo new >b/link; mv b/x b/link",
                                         "mkdir c; ln a/file c/link; echo new >c/link; rm c/link",
                                         R"(exec 3>b/x 4>b/y
                       for i in $(seq $(cat /proc/sys/fs/inotify/max_queued_events)); do
                         echo >&3; echo >&4
                       done
                       echo new >a/file)"));

}  // namespace
}  // namespace swarmctl::test
