#include "copier/receiver.hpp"

#include <bit>
#include <deque>

#include "copier/inventory.hpp"
#include "copier/limits.hpp"
#include "copier/placing.hpp"
#include "copier/staging.hpp"
#include "copier/syncer.hpp"

namespace swarmctl::copier {
namespace {

constexpr auto kOrderPoll = std::chrono::milliseconds(3);
constexpr std::uint64_t kWorkPerSync = 32 << 20;

class Receiver {
 public:
  Receiver(const state::CopyJob& job, const Options& options, Reporter& reporter)
      : job_(job),
        reporter_(reporter),
        places_(OpenCheckedPlaces(job, options)),
        syncer_(places_) {}

  // Returns when the copy is in place. `channel` is then the sender's, if there is one.
  void Run(Listener& listener, std::optional<Channel>& channel) {
    auto order = PlaceIfDecided(places_, job_.id);
    if (!order) {
      CheckVacant(places_);
      for (const Place& place : places_) folders_.push_back(OpenStaging(place, job_.id));
      AwaitWholeCopy(listener, channel);
      DecideToPlace(places_, folders_, *order_);
      order = PlaceIfDecided(places_, job_.id);
    }
    auto report = reporter_.Get();
    report.phase = Phase::kDone;
    report.error = "";
    report.rate = 0;
    report.order = order.value();
    report.last_pass = Now() - ordered_at_;
    reporter_.Set(report);
  }

 private:
  void AwaitWholeCopy(Listener& listener, std::optional<Channel>& channel) {
    reporter_.Wait("waiting for the sender");
    while (true) {
      LookForOrder();
      auto connection = listener.Accept(kOrderPoll * 10);
      if (!connection) continue;
      try {
        return Converse(channel.emplace(std::move(*connection)));
      } catch (const Lost& lost) {
        channel.reset();
        reporter_.Wait(fmt::format("waiting for the sender: {}", lost.what()));
      }
    }
  }

  void LookForOrder() {
    auto order = ReadSmallFile(*folders_[0], kOrderFile);
    if (order == order_) return;
    order_ = std::move(order);
    ordered_at_ = Now();
  }

  void Converse(Channel& channel) {
    greeted_ = order_sent_ = false;
    current_ = nullptr;
    pass_work_.reset();
    for (Time next_look = Now();;) {
      if (const Time now = Now(); now >= next_look) {
        next_look = now + kOrderPoll;
        if (greeted_) Attend(channel);
        channel.Flush();
      }
      if (Reader* in = channel.Receive(kOrderPoll); in != nullptr && Handle(*in, channel)) return;
    }
  }

  void Attend(Channel& channel) {
    if (!order_sent_) LookForOrder();
    if (order_ && !std::exchange(order_sent_, true)) {
      channel.Send(Op::kOrder);
      reporter_.Enter(Phase::kLastPass);
    }
    if (const auto work = Work(); work >= synced_work_ + kWorkPerSync)
      syncer_.Save(synced_work_ = work);
    if (syncer_.IsSaved(pass_work_.value_or(0)) && std::exchange(pass_work_, std::nullopt))
      channel.Send(Op::kPassSaved);
  }

  std::uint64_t Work() const {
    std::uint64_t work = earlier_work_;
    for (const Staging& staging : stagings_) work += staging.Written();
    return work;
  }

  // True when the copy is complete and durable.
  bool Handle(Reader& in, Channel& channel) {
    const Op op = in.TakeOp();
    if (op == Op::kFail) throw Fatal(fmt::format("on the source: {}", in.Bytes()));
    Expect(greeted_ != (op == Op::kHello) || op == Op::kProgress, "a message out of turn");
    switch (op) {
      case Op::kHello:
        Greet(in, channel);
        break;
      case Op::kProgress:
        Show(in.Bytes());
        break;
      case Op::kPlace:
        current_ = &stagings_[in.Number(stagings_.size() - 1)];
        current_->GoToTop();
        break;
      case Op::kPassEnd:
        pass_work_ = Work();
        syncer_.Save(*pass_work_);
        break;
      case Op::kDigest:
        Verify(in.TakeHash());
        return true;
      default:
        Expect(current_ != nullptr, "a change to no place");
        current_->Apply(op, in);
    }
    return false;
  }

  void Greet(Reader& in, Channel& channel) {
    Expect(in.Number() == kProtocolVersion, "the greeting of another version of swarmctl");
    const auto block = in.Number(kMostBlock);
    Expect(block >= kLeastBlock && std::has_single_bit(block), "an impossible block size");
    Expect(in.Number() == places_.size(), "another number of volumes");
    std::vector<Usage> needs(places_.size());
    Reader sizes(in.Bytes());
    for (Usage& need : needs) {
      need.disk = sizes.Number(INT64_MAX);
      need.inodes = sizes.Number(kMostEntries);
    }
    CheckRoom(places_, folders_, needs);
    if (block != block_) {
      reporter_.Wait("checking what has arrived before");
      // What is found there may not be on the disk yet.
      earlier_work_ = Work() + 1;
      stagings_.clear();
      for (const Fd& folder : folders_) stagings_.emplace_back(*folder, block);
      block_ = block;
    }
    for (std::size_t i = 0; i < stagings_.size(); ++i)
      SendInventory(channel, i, stagings_[i].Contents());
    greeted_ = true;
    Attend(channel);
    channel.Send(Op::kHasNoMore);
    channel.Flush();
  }

  void Show(std::string_view text) {
    auto report = state::DecodeCopyReport(text);
    Expect(report && report->phase <= Phase::kLastPass, "a report that cannot be read");
    if (order_sent_) report->phase = Phase::kLastPass;
    reporter_.Set(*report);
  }

  void Verify(Hash theirs) {
    Expect(order_sent_, "a last pass that nobody has asked for");
    syncer_.Save(Work());
    Hash ours;
    for (Staging& staging : stagings_) ours = Combine(ours, staging.Contents().Digest());
    if (ours != theirs) throw Fatal("the copy's digest differs from the source's");
    syncer_.Await(Work());
  }

  const state::CopyJob& job_;
  Reporter& reporter_;
  std::vector<Place> places_;
  Syncer syncer_;
  std::vector<Fd> folders_;
  std::deque<Staging> stagings_;
  std::uint64_t block_ = 0;
  std::uint64_t earlier_work_ = 0;
  std::uint64_t synced_work_ = 0;
  std::optional<std::string> order_;
  Time ordered_at_ = Now();

  // Of this connection.
  bool greeted_ = false;
  bool order_sent_ = false;
  Staging* current_ = nullptr;
  std::optional<std::uint64_t> pass_work_;  // The sender waits to hear that this is saved.
};

}  // namespace

void RunReceiver(const state::CopyJob& job, const Options& options, Reporter& reporter) {
  const Tls tls(options.key_file, job.id);
  Listener listener(tls, options.listen_address, options.port);
  std::optional<Channel> channel;
  try {
    Receiver(job, options, reporter).Run(listener, channel);
  } catch (const std::exception& error) {
    reporter.Fail(error.what());
  }
  const auto end = reporter.Get();
  while (true) {
    if (channel)
      channel->SendAndLinger(end.phase == Phase::kDone ? Op::kDone : Op::kFail, end.error);
    channel.reset();
    if (auto connection = listener.Accept(std::chrono::hours(1)))
      channel.emplace(std::move(*connection));
  }
}

}  // namespace swarmctl::copier
