#include "test/copier/rig.hpp"

namespace swarmctl::test {
namespace {

std::string Listing(const Path& top) {
  return Shell(top, "find . -mindepth 1 -printf '%P\\n' | LC_ALL=C sort | tr '\\n' ' '");
}

TEST(SetAside, MovesTheDataOnceAndDeletesOnlyItsOwnStaging) {
  Rig rig(Medium::kMemory, 2);
  Shell(rig.Destination(), R"(mkdir d lost+found .swarmctl-old-b .swarmctl-incoming-b
                              mkdir -p .swarmctl-incoming-c1/tree; printf 12345 >d/f; touch .h)");
  const auto report = rig.Run(Role::kSetAside);
  EXPECT_EQ(report.files, 3);
  EXPECT_EQ(report.bytes, 5);
  EXPECT_EQ(Shell(rig.Destination(), "stat -c %a .swarmctl-old-c1; touch later"), "700\n");
  rig.Run(Role::kSetAside);
  EXPECT_EQ(Listing(rig.Destination()),
            ".swarmctl-incoming-b .swarmctl-old-b .swarmctl-old-c1 .swarmctl-old-c1/.h "
            ".swarmctl-old-c1/d .swarmctl-old-c1/d/f later lost+found ");
  EXPECT_EQ(Listing(rig.Destination(1)), "");
}

TEST(SetAside, GoesOnWhereItWasStopped) {
  Rig rig;
  // A mount point cannot be renamed, so the first run stops half-way.
  Shell(rig.Folder() / "to/0", "touch a; mkdir m; touch z; mount -t tmpfs tmpfs m");
  rig.Start(Role::kSetAside)->Await(Phase::kFailed);
  Shell(rig.Folder() / "to/0", "umount m");
  rig.Run(Role::kSetAside);
  EXPECT_EQ(Listing(rig.Destination()),
            ".swarmctl-old-c1 .swarmctl-old-c1/a .swarmctl-old-c1/m .swarmctl-old-c1/z ");
}

TEST(DiscardAndPrune, DeleteOnlyTheirFolderAndFollowNoLink) {
  Rig rig;
  Shell(rig.Destination(), R"(mkdir live .swarmctl-old-c1 .swarmctl-old-c10 .swarmctl-incoming-c1
                              touch live/f; ln -s ../live .swarmctl-incoming-c1/link
                              cd .swarmctl-old-c1; printf 123 >f; ln f g; ln -s ../live link)");
  rig.Run(Role::kDiscard);
  EXPECT_EQ(Shell(rig.Destination(), "LC_ALL=C ls -A"),
            ".swarmctl-old-c1\n.swarmctl-old-c10\nlive\n");
  EXPECT_EQ(rig.Run(Role::kPrune).bytes, 3);
  EXPECT_EQ(rig.Run(Role::kPrune).bytes, 0);
  EXPECT_EQ(Listing(rig.Destination()), ".swarmctl-old-c10 live live/f ");
}

TEST(Prune, StopsAtAMount) {
  Rig rig;
  Shell(rig.Folder() / "to/0",
        "mkdir -p live .swarmctl-old-c1/m; touch live/f; mount --bind live .swarmctl-old-c1/m");
  EXPECT_THAT(rig.Start(Role::kPrune)->Await(Phase::kFailed).error,
              testing::HasSubstr("something is mounted there"));
  EXPECT_TRUE(exists(rig.Destination() / "live/f"));
}

TEST(Finish, CreatesNothingWithoutAStagingFolder) {
  Rig rig;
  rig.Run(Role::kFinish);
  EXPECT_EQ(Listing(rig.Destination()), "");
}

}  // namespace
}  // namespace swarmctl::test
