#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>

#include "copier/placing.hpp"
#include "test/copier/rig.hpp"

namespace swarmctl::test {
namespace {

using testing::HasSubstr;

void FillWithFiles(const Path& top) {
  for (int i = 0; i < 40; ++i) WriteFile(top / fmt::format("small-{}", i), Noise(100'000, i));
  WriteFile(top / "large", Noise(4'000'000, 99));
}

TEST(Resuming, ARestartedSenderSendsOnlyTheRest) {
  Rig rig;
  FillWithFiles(rig.Source());
  rig.job.limit = 10'000'000;
  rig.StartBoth();
  AwaitThat("most files", [&] { return exists(rig.Staged() / "tree/small-3"); });
  rig.sender.reset();
  EXPECT_EQ(copier::NamesIn(*copier::OpenFolder(AT_FDCWD, rig.Destination().c_str())),
            std::vector<std::string>{".swarmctl-incoming-c1"});
  rig.sender = rig.Start(Role::kSend);
  rig.Finish();
  EXPECT_LT(rig.sender->BytesWritten(), 2'000'000);
}

TEST(Resuming, ARestartedReceiverTrustsNothingUnhashedAndFindsTheOrder) {
  Rig rig;
  FillWithFiles(rig.Source());
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  rig.receiver.reset();
  EXPECT_THAT(rig.sender->Await(Phase::kStarting).error, HasSubstr("waiting for the receiver"));
  // As after a power cut: sizes and times are right, and the content is not.
  for (const char* name : {"large", "small-7"}) {
    const Path staged = rig.Staged() / "tree" / name;
    Overwrite(staged, 50'000, std::string(4096, '\0'));
    last_write_time(staged, last_write_time(rig.Source() / name));
  }
  WriteFile(rig.Staged() / "tree/stray", "");
  const auto written = rig.sender->BytesWritten();
  rig.Run(Role::kFinish);
  rig.receiver = rig.Start(Role::kReceive);
  EXPECT_EQ(rig.receiver->Await(Phase::kDone).order, "order-1");
  EXPECT_EQ(rig.Differences(), "");
  EXPECT_LT(rig.sender->BytesWritten() - written, 400'000);
  rig.sender->Await(Phase::kDone);
}

TEST(Resuming, AReceiverThatWasPuttingTheCopyInPlaceFinishesAlone) {
  Rig rig(Medium::kMemory, 2);
  FillWithFiles(rig.Source(0));
  Shell(rig.Source(1), "touch a b; chmod 710 .; chown 5:6 .");
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  rig.receiver.reset();
  rig.sender.reset();
  const auto places = copier::OpenPlaces(rig.job, {.mounts = rig.Folder() / "to"});
  const std::array stagings{copier::OpenStaging(places[0], "c1"),
                            copier::OpenStaging(places[1], "c1")};
  copier::DecideToPlace(places, stagings, "order-7");
  Shell(rig.Destination(1), "mv .swarmctl-incoming-c1/tree/a .");
  EXPECT_EQ(rig.Run(Role::kReceive).order, "order-7");
  EXPECT_EQ(rig.Differences(), "");
}

TEST(Resuming, DataThatOutgrowsItsBlocksGetsLargerOnes) {
  Rig rig;
  WriteFile(rig.Source() / "file", Noise(2'000'000, 1));
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  Shell(rig.Source(), "truncate -s 100G huge");
  rig.Run(Role::kFinish);
  rig.receiver->Await(Phase::kDone);
  EXPECT_EQ(file_size(rig.Destination() / "huge"), 100ULL << 30);
  Shell(rig.Source(), fmt::format("cmp file '{}/file'", rig.Destination().c_str()));
}

TEST(Strangers, NeitherGetInNorHoldUpTheCopy) {
  Rig rig;
  WriteFile(rig.Source() / "file", "data");
  rig.receiver = rig.Start(Role::kReceive);
  const auto right_key = std::exchange(rig.key, "another key");
  const auto impostor = rig.Start(Role::kSend);
  AwaitThat("a refusal", [&] { return impostor->Last().error.ends_with("this copy's key"); });
  EXPECT_FALSE(exists(rig.Staged() / "tree"));

  // Some say nothing, some stop inside a TLS record, and some speak another protocol.
  std::vector<copier::Fd> strangers;
  for (int i = 0; i < 200; ++i) {
    const int fd = *strangers.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const sockaddr_in to{AF_INET, htons(kCopierPort), {htonl(INADDR_LOOPBACK)}};
    ASSERT_EQ(connect(fd, reinterpret_cast<const sockaddr*>(&to), sizeof to), 0);
    const std::string_view words = std::array{"", "\x16\x03\x01", "GET / HTTP/1.1\r\n\r\n"}[i % 3];
    send(fd, words.data(), words.size(), MSG_NOSIGNAL);
  }
  rig.key = right_key;
  rig.sender = rig.Start(Role::kSend);
  rig.Finish();
  EXPECT_EQ(impostor->Last().phase, Phase::kStarting);
}

TEST(Limit, HoldsUntilTheOrder) {
  Rig rig;
  WriteFile(rig.Source() / "file", Noise(40'000'000, 1));
  rig.job.limit = 400'000;
  const auto began = std::chrono::steady_clock::now();
  // A packet is paid for after it is sent.
  const auto allowed = [&] {
    return 300'000 + 400'000 * Seconds(std::chrono::steady_clock::now() - began);
  };
  rig.StartBoth();
  AwaitThat("progress", [&] { return rig.receiver->Last().bytes_done > 0; });
  const auto written = rig.sender->BytesWritten();
  EXPECT_LT(written, allowed());
  EXPECT_GT(rig.receiver->Last().rate, 0);
  rig.Finish();
  EXPECT_GT(rig.sender->BytesWritten(), allowed());
}

TEST(Limit, IsSpentOnCompressedData) {
  Rig rig;
  Shell(rig.Source(), "yes | head -c 10000000 >file");
  rig.job.limit = 1'000'000;
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  EXPECT_LT(rig.sender->BytesWritten(), 500'000);
  rig.Finish();
}

TEST(Sigterm, EndsACopierThatWorksOrWaitsWithStatusZero) {
  Rig rig;
  rig.StartBoth();
  rig.receiver->Await(Phase::kReady);
  EXPECT_EQ(rig.sender->Terminate(), 0);
  EXPECT_THAT(rig.receiver->Await(Phase::kStarting).error, HasSubstr("waiting for the sender"));
  EXPECT_EQ(rig.receiver->Terminate(), 0);
  const auto discard = rig.Start(Role::kDiscard);
  discard->Await(Phase::kDone);
  EXPECT_EQ(discard->Terminate(), 0);
}

}  // namespace
}  // namespace swarmctl::test
