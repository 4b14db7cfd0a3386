#include <fmt/format.h>

#include "copier/channel.hpp"
#include "copier/limits.hpp"
#include "test/copier/rig.hpp"

namespace swarmctl::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string FailureOf(Rig& rig) {
  rig.StartBoth();
  rig.sender->Await(Phase::kFailed);
  return rig.receiver->Await(Phase::kFailed).error;
}

TEST(Destination, WithOtherDataIsLeftAlone) {
  Rig rig(Medium::kMemory, 2);
  WriteFile(rig.Destination(1) / "theirs", "precious");
  EXPECT_THAT(FailureOf(rig), HasSubstr(R"("v1" already has other data)"));
  EXPECT_EQ(Shell(rig.Folder(), "ls -A to/0; ls -A to/1; cat to/1/theirs"), "theirs\nprecious");
}

TEST(Destination, ThatGetsDataMeanwhileIsLeftAlone) {
  Rig rig;
  Shell(rig.Source(), "echo ours >a; echo ours >b");
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  WriteFile(rig.Destination() / "b", "precious");
  rig.Run(Role::kFinish);
  EXPECT_THAT(rig.receiver->Await(Phase::kFailed).error, HasSubstr("already has other data"));
  EXPECT_EQ(Shell(rig.Destination(), "ls; cat b"), "b\nprecious");
}

TEST(Destination, KeepsOurOldCopyAndLosesAnotherCopysStaging) {
  Rig rig;
  Shell(rig.Source(), "mkdir -p lost+found .swarmctl-incoming-x/tree; touch a");
  Shell(rig.Destination(), "mkdir -p .swarmctl-old-b/kept .swarmctl-incoming-b/tree");
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  rig.Run(Role::kFinish);
  rig.receiver->Await(Phase::kDone);
  EXPECT_EQ(Shell(rig.Destination(), "find . | LC_ALL=C sort"),
            ".\n./.swarmctl-old-b\n./.swarmctl-old-b/kept\n./a\n");
}

TEST(Destination, NeedsRoomForAllPlacesOnItsFileSystem) {
  Rig rig(Medium::kMemory, 2, "size=3m");
  for (const int i : {0, 1}) WriteFile(rig.Source(i) / "file", Noise(2'000'000, i));
  EXPECT_THAT(FailureOf(rig), HasSubstr(R"(no room for "v1": 4.0 MB more are needed)"));
}

TEST(Destination, NeedsInodes) {
  Rig rig(Medium::kMemory, 1, "nr_inodes=50");
  Shell(rig.Source(), "touch $(seq 60)");
  EXPECT_THAT(FailureOf(rig), HasSubstr("60 more inodes are needed"));
}

TEST(Destination, NeedsNoRoomForWhatItHasButFailsWhenItFills) {
  Rig rig(Medium::kMemory, 1, "size=3m");
  WriteFile(rig.Source() / "first", Noise(2'000'000, 1));
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  rig.receiver.reset();
  rig.receiver = rig.Start(Role::kReceive);
  rig.receiver->Await(Phase::kReady);
  WriteFile(rig.Source() / "second", Noise(2'000'000, 2));
  EXPECT_THAT(rig.receiver->Await(Phase::kFailed).error,
              HasSubstr(R"(the disk is full: cannot write "second")"));
  EXPECT_THAT(rig.sender->Await(Phase::kFailed).error, HasSubstr("the disk is full"));
}

TEST(Destination, ThatCannotStoreAnAttributeSaysWhich) {
  Rig rig;
  rig.job.places[0].included = true;
  Shell(rig.Folder(), "mount -t ramfs ramfs to/0");
  Shell(rig.Source(), "mkdir d; touch d/file; setfacl -m u:7:r d/file");
  EXPECT_THAT(FailureOf(rig), HasSubstr(R"(attribute "system.posix_acl_access" of "file")"));
}

TEST(Mounts, OtherThanPlainVolumesMustBeIncluded) {
  Rig rig;
  Shell(rig.Folder(), "mount -t tmpfs tmpfs from/0; echo data >from/0/file");
  EXPECT_THAT(FailureOf(rig),
              AllOf(HasSubstr(R"(on the source: "v0" is a file system of its own (tmpfs))"),
                    HasSubstr("`swarmctl move --include v0` copies it")));
  rig.receiver.reset();
  rig.sender.reset();
  rig.job.places[0].included = true;
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  rig.Run(Role::kFinish);
  rig.receiver->Await(Phase::kDone);
  EXPECT_EQ(Shell(rig.Destination(), "cat file"), "data\n");
}

TEST(Mounts, AreNamedForWhatTheyAre) {
  Rig rig;
  rig.mount_table = rig.Folder() / "table";
  for (const auto& [root, type, words] :
       {std::tuple("/volumes/v0/_data", "nfs4", "network or FUSE file system (nfs4)"),
        {"/volumes/v0/_data", "fuse.sshfs", "(fuse.sshfs)"},
        {"/srv/my\\040data", "ext4", R"(a mount of the folder "/srv/my data")"},
        {"/volumes/xv0/_data", "ext4", "a mount of the folder"}}) {
    WriteFile(rig.mount_table, fmt::format("9 1 0:5 {} {}/to/0 rw shared:1 - {} x rw\n", root,
                                           rig.Folder().c_str(), type));
    EXPECT_THAT(rig.Start(Role::kReceive)->Await(Phase::kFailed).error, HasSubstr(words));
  }
}

TEST(Mounts, InsideAPlaceOrOfOneFileAreRefusedEvenIfIncluded) {
  Rig rig;
  rig.job.places[0].included = true;
  Shell(rig.Folder(), "mkdir source/v0/_data/inner; mount -t tmpfs tmpfs from/0/inner");
  EXPECT_THAT(FailureOf(rig), HasSubstr(R"(has another mount inside it, at "inner")"));
  rig.job.places.push_back({.name = "/etc/app.conf", .included = true});
  WriteFile(rig.Folder() / "from/1", "");
  EXPECT_THAT(rig.Start(Role::kSend)->Await(Phase::kFailed).error,
              HasSubstr(R"("/etc/app.conf" is a single file)"));
}

TEST(Limits, OfDepthAreExact) {
  for (const std::size_t depth : {copier::kMostDepth, copier::kMostDepth + 1}) {
    Rig rig;
    Path path = rig.Source();
    for (std::size_t i = 0; i < depth; ++i) path /= "d";
    create_directories(path);
    if (depth > copier::kMostDepth) {
      EXPECT_THAT(FailureOf(rig), HasSubstr("more than 256 deep"));
    } else {
      rig.StartBoth();
      rig.Finish();
    }
  }
}

TEST(Limits, OfLengthCountHoles) {
  Rig rig;
  Shell(rig.Source(), "truncate -s 9T huge");
  EXPECT_THAT(FailureOf(rig), HasSubstr("at most 8 TiB"));
}

TEST(Digest, ThatDiffersKeepsTheCopyOutOfPlace) {
  using copier::Op;
  Rig rig;
  rig.receiver = rig.Start(Role::kReceive);
  AwaitThat("the staging folder", [&] { return exists(rig.Staged()); });
  rig.Run(Role::kFinish);
  WriteFile(rig.Folder() / "key", rig.key);
  const copier::Tls tls(rig.Folder() / "key", rig.job.id);
  copier::Channel channel(tls.Dial(rig.job.peer, kCopierPort));
  channel.Send(Op::kHello, copier::kProtocolVersion, copier::kLeastBlock, 1, std::string(2, '\0'));
  channel.Send(Op::kDigest, copier::Hash{1, 2});
  channel.Flush();
  EXPECT_THAT(rig.receiver->Await(Phase::kFailed).error, HasSubstr("digest differs"));
  EXPECT_TRUE(exists(rig.Staged()));
}

}  // namespace
}  // namespace swarmctl::test
