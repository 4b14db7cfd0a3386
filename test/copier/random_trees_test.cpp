#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <random>

#include "test/copier/rig.hpp"

namespace swarmctl::test {
namespace {

// Changes a tree at random. Many of its calls fail, as when it renames a folder into itself.
class Scribbler {
 public:
  Scribbler(Path top, std::uint64_t seed) : top_(std::move(top)), random_(seed) {}

  void Change(int times) {
    for (int i = 0; i < times; ++i) {
      if (i % 8 == 0) Relist();
      Below(3) == 0 ? Create() : Below(2) == 0 ? ChangeContent() : ChangeOther();
    }
  }

 private:
  std::uint64_t Below(std::uint64_t bound) { return random_() % bound; }
  const Path& AnyOf(const std::vector<Path>& paths) { return paths[Below(paths.size())]; }
  off_t AnySize() { return static_cast<off_t>(Below(Below(3) == 0 ? 900'000 : 9000)); }

  void Relist() {
    all_ = {};
    folders_ = {top_};
    for (const auto& entry : std::filesystem::recursive_directory_iterator(top_)) {
      all_.push_back(entry);
      if (is_directory(entry.symlink_status())) folders_.push_back(entry);
    }
    if (all_.empty()) all_.push_back(top_ / "none");
    std::ranges::sort(all_);
    std::ranges::sort(folders_);
  }

  // Few names, so that they are used again for other types. No symlink's target ever exists.
  Path AnyName() {
    static const std::vector<Path> names{"a",  "b",       "c",         "d e",
                                         "-f", "g\nh\\*", "\xff\x01é", std::string(100, 'n')};
    return AnyOf(folders_) / AnyOf(names);
  }

  void Create() {
    const Path path = AnyName();
    std::error_code ignored;
    switch (Below(10)) {
      case 0:
      case 1:
        mkdir(path.c_str(), 0755);
        break;
      case 2:
        create_symlink(fmt::format("missing/{}", Below(100)), path, ignored);
        break;
      case 3:
        mknod(path.c_str(), std::array{S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK}[Below(4)] | 0640,
              makedev(240, Below(9)));
        break;
      case 4:
        create_hard_link(AnyOf(all_), path, ignored);
        break;
      default:
        if (mknod(path.c_str(), S_IFREG | 0644, 0) == 0)
          WriteFile(path, Noise(AnySize(), random_()));
    }
  }

  void ChangeContent() {
    const Path path = AnyOf(all_);
    std::error_code ignored;
    if (!is_regular_file(symlink_status(path, ignored))) return;
    const copier::Fd fd(open(path.c_str(), O_RDWR));
    const auto before = copier::StatOf(*fd);
    switch (Below(5)) {
      case 0:
        resize_file(path, AnySize());
        break;
      case 1:
        fallocate(*fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, AnySize(), AnySize());
        break;
      case 2:
        if (before.st_size > 0) {
          void* map = mmap(nullptr, before.st_size, PROT_WRITE, MAP_SHARED, *fd, 0);
          ++static_cast<unsigned char*>(map)[Below(before.st_size)];
          munmap(map, before.st_size);
        }
        break;
      default:
        Overwrite(path, AnySize(), Noise(Below(20'000), random_()));
    }
    if (Below(2) == 0) futimens(*fd, std::array{before.st_atim, before.st_mtim}.data());
  }

  void ChangeOther() {
    const Path path = Below(10) == 0 ? top_ : AnyOf(all_);
    const auto name = fmt::format("user.{}", Below(3));
    std::error_code ignored;
    switch (Below(9)) {
      case 0:
        if (path != top_) remove_all(path, ignored);
        break;
      case 1:
      case 2:
        rename(path, AnyName(), ignored);
        break;
      case 3:
        chmod(path.c_str(), static_cast<mode_t>(Below(010000)));
        break;
      case 4:
        std::ignore =
            lchown(path.c_str(), static_cast<uid_t>(Below(3)), static_cast<gid_t>(Below(3)));
        break;
      case 5: {
        const timespec time{static_cast<time_t>(Below(2'000'000'000)),
                            static_cast<long>(Below(999'999'999))};
        utimensat(AT_FDCWD, path.c_str(), std::array{time, time}.data(), AT_SYMLINK_NOFOLLOW);
        break;
      }
      case 6:
        lremovexattr(path.c_str(), name.c_str());
        break;
      case 7: {
        // The kernel's form of "u::rwx,u:7:r--,g::r-x,m::r-x,o::---".
        const std::array<std::uint32_t, 11> acl{2,   0x70001, ~0U, 0x40002, 7,  0x50004,
                                                ~0U, 0x50010, ~0U, 0x20,    ~0U};
        lsetxattr(path.c_str(),
                  Below(2) == 0 ? "system.posix_acl_access" : "system.posix_acl_default",
                  acl.data(), sizeof acl, 0);
        break;
      }
      default:
        const auto value = Noise(Below(40), random_());
        lsetxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0);
    }
  }

  Path top_;
  std::mt19937_64 random_;
  std::vector<Path> all_;
  std::vector<Path> folders_;
};

class RandomTrees : public testing::TestWithParam<int> {};

TEST_P(RandomTrees, ArriveExactlyAlthoughTheyChangeAndCopiersAreKilled) {
  const int seed = GetParam();
  Rig rig(seed % 3 == 0 ? Medium::kMemory : Medium::kDisk, 2);
  if (seed % 2 == 0) rig.longest_write = "0s";
  if (seed % 5 == 0) rig.job.limit = 50'000'000;
  std::array scribblers{Scribbler(rig.Source(0), seed), Scribbler(rig.Source(1), seed + 1'000'000)};
  const auto change = [&](int times) {
    for (auto& scribbler : scribblers) scribbler.Change(times);
  };
  change(300);
  rig.StartBoth();
  AwaitThat("kReady", [&] {
    change(3);
    return rig.receiver->Last().phase >= Phase::kReady;
  });
  rig.receiver->Await(Phase::kReady);
  change(200);
  if (seed % 4 == 1) (rig.sender.reset(), rig.sender = rig.Start(Role::kSend));
  if (seed % 4 == 2) (rig.receiver.reset(), rig.receiver = rig.Start(Role::kReceive));
  // The sender has then come to trust most files, and must notice the few that change.
  if (seed % 8 < 3 || seed % 8 == 4) rig.sender->AwaitPasses();
  change(1 + seed % 7 * 3);
  rig.Finish();
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomTrees,
                         testing::Range(0, std::getenv("SWARMCTL_FULL") != nullptr ? 120 : 6));

}  // namespace
}  // namespace swarmctl::test
