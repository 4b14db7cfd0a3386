#include "copier/sender.hpp"

#include <algorithm>
#include <deque>

#include "copier/inventory.hpp"
#include "copier/limits.hpp"
#include "copier/source.hpp"

namespace swarmctl::copier {
namespace {

using namespace std::chrono_literals;

constexpr int kMostPassesBeforeReady = 8;
constexpr std::size_t kPassesPerEstimate = 5;
constexpr Duration kShortPass = 200ms;
// The service is usually stopped within this time of kReady.
constexpr Duration kCloseBehind = 30s;

// These end a pass, or the whole conversation.
struct Ordered {};
struct Ended {};

// What outlasts a connection.
struct SenderMemory {
  WallTime began = std::chrono::system_clock::now();
  std::uint64_t block = kLeastBlock;
};

class Sender {
 public:
  Sender(const state::CopyJob& job, const Options& options, Reporter& reporter, Channel& channel,
         SenderMemory& memory)
      : job_(job),
        options_(options),
        reporter_(reporter),
        channel_(channel),
        memory_(memory),
        places_(OpenCheckedPlaces(job, options)),
        trees_(places_.size()),
        outlet_{channel, 0, memory.began, options.longest_write, [this] { Checkpoint(); }},
        report_(reporter.Get()) {}

  // Ends only by throwing.
  void Run() {
    Greet();
    for (std::size_t i = 0; i < places_.size(); ++i)
      sources_.emplace_back(places_[i], trees_[i], outlet_);
    channel_.SetLimit(job_.limit);
    try {
      Follow();
    } catch (const Ordered&) {
      channel_.SetLimit(0);
    }
    Finish();
    while (true) Listen(1s);
  }

 private:
  void Greet() {
    Tell(Phase::kStarting, "counting the files");
    std::string needs;
    Usage all;
    for (const Place& place : places_) {
      const Usage before = all;
      for (const auto& name : NamesIn(*place.top))
        if (!IsNeverCopied(*place.top, name)) Measure(*place.top, name.c_str(), all);
      AppendField(needs, all.disk - before.disk);
      AppendField(needs, all.inodes - before.inodes);
    }
    if (all.length > kMostBlocks * kMostBlock)
      throw Fatal("the files are too long: a copy can have at most 8 TiB, holes included");
    report_.files = static_cast<std::int64_t>(all.files);
    report_.bytes = static_cast<std::int64_t>(all.bytes);
    outlet_.block = memory_.block = std::max(memory_.block, BlockSizeFor(all.length));
    Tell(Phase::kStarting, "checking what has arrived before");
    channel_.Send(Op::kHello, kProtocolVersion, outlet_.block, places_.size(), needs);
    channel_.Flush();
    inventory_.emplace(trees_, outlet_.block);
    while (inventory_) Listen(1s);
  }

  void Follow() {
    if (ordered_) throw Ordered{};
    Tell(Phase::kCopying);
    Duration before = Duration::max();
    for (int count = 1;; ++count) {
      const Time began = Now();
      LivePass();
      while (saving_since_) Rest(1ms);
      const Duration took = Now() - began;
      if (report_.passes++ == 0) report_.first_pass = took;
      report_.bytes_done = report_.bytes;
      if (count > 1 &&
          (took < kShortPass || took > before / 10 * 7 || count == kMostPassesBeforeReady))
        break;
      before = took;
      Tell(Phase::kCopying);
    }
    Estimate();
    Tell(Phase::kReady);
    for (const Time ready = Now();; ++report_.passes) {
      Rest(Now() - ready < kCloseBehind ? std::max<Duration>(pass_time_ / 10, 50ms)
                                        : std::max<Duration>(pass_time_ * 9, 1s));
      LivePass();
      Estimate();
    }
  }

  void LivePass() {
    const Time began = Now();
    const Duration rested = rested_;
    const Duration sending = channel_.TimeSending();
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      channel_.Send(Op::kPlace, i);
      const Time place_began = Now();
      const Duration idle = rested_ + channel_.TimeSending();
      sources_[i].LivePass();
      if (!passed_ && sources_[i].LastPassReadsAll())
        reading_all_ += Now() - place_began - (rested_ + channel_.TimeSending() - idle);
    }
    if (!saving_since_) {
      channel_.Send(Op::kPassEnd);
      saving_since_ = Now();
    }
    channel_.Flush();
    passed_ = true;
    pass_time_ = Now() - began - (rested_ - rested);
    pass_sending_ = channel_.TimeSending() - sending;
  }

  // The last pass does what the latest one did, but for the limit, and may have to read everything.
  void Estimate() {
    if (estimates_.size() == kPassesPerEstimate) estimates_.erase(estimates_.begin());
    Duration time = std::max(pass_time_, reading_all_ + pass_sending_) + saving_time_;
    for (const Source& source : sources_) time += source.PutOff();
    estimates_.push_back(time);
    auto sorted = estimates_;
    std::ranges::sort(sorted);
    report_.last_pass = sorted[sorted.size() / 2];
  }

  void Finish() {
    last_ = true;
    Tell(Phase::kLastPass);
    std::optional<Time> deadline;
    while (const auto writer = TryLastPass()) {
      if (!deadline) deadline = Now() + options_.writer_patience;
      if (Now() >= *deadline) throw Fatal(fmt::format("something still writes to {}", *writer));
      Tell(Phase::kLastPass, fmt::format("waiting for what still writes to {}", *writer));
      Rest(50ms);
    }
    ++report_.passes;
    report_.bytes_done = report_.bytes;
    Tell(Phase::kLastPass);
    Hash digest;
    for (Tree& tree : trees_) digest = Combine(digest, tree.Digest());
    channel_.Send(Op::kDigest, digest);
    channel_.Flush();
  }

  // Returns what is still being written to.
  std::optional<std::string> TryLastPass() {
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      channel_.Send(Op::kPlace, i);
      sources_[i].LastPass();
    }
    // The receiver can save all that while the source is checked.
    channel_.Send(Op::kPassEnd);
    channel_.Flush();
    for (std::size_t i = 0; i < sources_.size(); ++i)
      if (const auto path = sources_[i].FindWriter())
        return fmt::format("{} in {}", Quote(*path), Quote(places_[i].name));
    return std::nullopt;
  }

  void Checkpoint() {
    if (const Duration debt = channel_.Debt(); debt > Duration{}) return Rest(debt);
    if (Now() >= next_listen_) Attend({});
  }

  void Rest(Duration time) {
    const Time began = Now();
    do {
      Attend(std::min<Duration>(began + time - Now(), 100ms));
    } while (Now() < began + time);
    rested_ += Now() - began;
  }

  void Attend(Duration patience) {
    if (Now() >= told_at_ + 500ms) Tell(report_.phase, report_.error);
    Listen(patience);
    next_listen_ = Now() + 1ms;
    if (ordered_ && !last_) throw Ordered{};
  }

  // Handles all that has come.
  void Listen(Duration patience) {
    for (Reader* in = channel_.Receive(patience); in != nullptr; in = channel_.Receive({})) {
      switch (const Op op = in->TakeOp()) {
        case Op::kOrder:
          ordered_ = true;
          break;
        case Op::kPassSaved:
          if (saving_since_) saving_time_ = Now() - *saving_since_;
          saving_since_.reset();
          break;
        case Op::kHasNoMore:
          inventory_.reset();
          break;
        case Op::kFail:
          reporter_.Fail(fmt::format("on the destination: {}", in->Bytes()));
          throw Ended{};
        case Op::kDone:
          reporter_.Enter(Phase::kDone);
          throw Ended{};
        default:
          Expect(inventory_.has_value(), "a message out of turn");
          inventory_->Apply(op, *in);
      }
    }
  }

  // The report travels among the data, so the receiver shows what has really arrived.
  void Tell(Phase phase, const std::string& error = "") {
    const bool is_first = report_.passes == 0;
    if (is_first)
      report_.bytes_done = std::min(static_cast<std::int64_t>(outlet_.bytes_read), report_.bytes);
    told_at_ = Now();
    if (const double seconds = Seconds(told_at_ - rate_since_); seconds > 0.4) {
      const auto bytes =
          is_first ? outlet_.bytes_read - rate_read_ : outlet_.bytes_changed - rate_changed_;
      const auto rate = static_cast<std::int64_t>(static_cast<double>(bytes) / seconds);
      report_.rate = report_.rate == 0 ? rate : (report_.rate + rate) / 2;
      rate_since_ = told_at_;
      rate_read_ = outlet_.bytes_read;
      rate_changed_ = outlet_.bytes_changed;
    }
    report_.phase = phase;
    report_.error = error;
    reporter_.Set(report_);
    channel_.Send(Op::kProgress, state::EncodeCopyReport(report_));
    channel_.Flush();
  }

  const state::CopyJob& job_;
  const Options& options_;
  Reporter& reporter_;
  Channel& channel_;
  SenderMemory& memory_;
  std::vector<Place> places_;
  std::vector<Tree> trees_;
  Outlet outlet_;
  std::deque<Source> sources_;
  std::optional<InventoryReader> inventory_;  // While it is coming.
  bool ordered_ = false;
  bool last_ = false;
  Time next_listen_;

  state::CopyReport report_;
  Time told_at_;
  Time rate_since_ = Now();
  std::uint64_t rate_read_ = 0;
  std::uint64_t rate_changed_ = 0;

  bool passed_ = false;
  Duration rested_{};
  Duration pass_time_{};  // Of the latest, without rests.
  Duration pass_sending_{};
  Duration reading_all_{};
  Duration saving_time_{};
  std::vector<Duration> estimates_;
  std::optional<Time> saving_since_;
};

}  // namespace

void RunSender(const state::CopyJob& job, const Options& options, Reporter& reporter) {
  const Tls tls(options.key_file, job.id);
  SenderMemory memory;
  try {
    OpenCheckedPlaces(job, options);
  } catch (const std::exception& error) {
    reporter.Fail(error.what());
  }
  for (Duration pause = 20ms;; pause = std::min<Duration>(pause * 2, 250ms)) {
    std::optional<Channel> channel;
    try {
      channel.emplace(tls.Dial(job.peer, options.port));
      pause = 20ms;
      if (reporter.Get().phase != Phase::kFailed)
        Sender(job, options, reporter, *channel, memory).Run();
    } catch (const Ended&) {
      return;
    } catch (const Outgrown&) {
      memory.block *= 2;
    } catch (const Lost& lost) {
      reporter.Wait(fmt::format("waiting for the receiver: {}", lost.what()));
    } catch (const std::exception& error) {
      reporter.Fail(error.what());
    }
    if (const auto report = reporter.Get(); channel && report.phase == Phase::kFailed)
      channel->SendAndLinger(Op::kFail, report.error);
    channel.reset();
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace swarmctl::copier
