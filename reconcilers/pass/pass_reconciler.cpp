#include "reconcilers/pass/pass_reconciler.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <span>

namespace swarmctl::reconcilers {
namespace {

constexpr int kMostFailedReads = 5;

std::string FirstFew(std::span<const std::string> names) {
  const auto shown = names.first(std::min<std::size_t>(names.size(), 5));
  const auto more = names.size() - shown.size();
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     more == 0 ? "" : fmt::format(" and {} more", more));
}

}  // namespace

PassReconciler::PassReconciler(const Context& context, telemetry::Log log, PassHistory& history,
                               Time quiet_until)
    : context_(context),
      log_(std::move(log)),
      history_(history),
      earliest_{quiet_until, "REBALANCE_BOOT_QUIESCENCE"},
      term_started_(context.loop.Now()),
      memory_{MemoryEstimates(context.settings.signal_lag)} {}

void PassReconciler::Reconcile(Finish finish) {
  if (!pass_) return AwaitTrigger(finish);
  TakeReceipts();
  if (pass_->exit) {
    if (!context_.board.orders.empty()) return finish(Done());
    Close();
    return finish(RequeueAfter());
  }
  const auto now = context_.loop.Now();
  // A drain never waits for a pass. Its end wakes this one.
  if (!context_.board.draining.empty()) {
    pass_->reread_at = pass_->reread_at.value_or(now);
    return finish(Done());
  }
  if (!pass_->reread_at) return strategy_->Step(std::move(finish));
  if (now < *pass_->reread_at) return finish(RequeueAfter{*pass_->reread_at - now});
  Prepare(finish);
}

std::optional<PassReconciler::Start> PassReconciler::NextStart() const {
  const auto& workers = *context_.board.workers;
  const auto stable_at = workers.Due();
  if (!stable_at || context_.board.shutting_down) return std::nullopt;
  auto start =
      std::ranges::max({earliest_, {*stable_at, "REBALANCE_STABILIZATION_DELAY"}}, {}, &Start::at);
  const auto signal_shows_all = term_started_ + context_.settings.signal_lag;
  for (const auto& [node, entry] : workers.Stable(std::max(start.at, context_.loop.Now()))) {
    start.trigger = std::min(start.trigger, entry.trigger);
    // The earlier leader's moves may not show in the signal yet, and we do not know them.
    if (entry.trigger == Trigger::kResumed && context_.memory != nullptr &&
        start.at < signal_shows_all) {
      start = {signal_shows_all, "REBALANCE_SIGNAL_LAG", start.trigger};
    }
  }
  return start;
}

void PassReconciler::AwaitTrigger(const Finish& finish) {
  const auto start = NextStart();
  if (!start) return finish(Done());
  const auto now = context_.loop.Now();
  if (now < start->at) return finish(RequeueAfter{start->at - now});
  Open(start->trigger);
  finish(RequeueAfter());
}

void PassReconciler::Open(Trigger trigger) {
  const auto now = context_.loop.Now();
  pass_.emplace(Pass{.summary = {.number = ++history_.last_number,
                                 .trigger = std::string(Name(trigger)),
                                 .started = context_.loop.WallNow()},
                     .trigger = trigger,
                     .started = now,
                     .workers = context_.board.workers->Stable(now)});
  context_.board.orders_cancelled = false;
  read_failures_ = 0;
  pass_->reread_at = now;
  log_.Info("rebalance started", {{"pass", pass_->summary.number}, {"trigger", Name(trigger)}});
}

void PassReconciler::Prepare(const Finish& finish) {
  const auto ready = [=, this](const Result<void>& signal) {
    pass_->reread_at.reset();
    if (!strategy_ && !pass_->exit) ChooseStrategy(signal.has_value());
    finish(RequeueAfter());
  };
  context_.cluster.Relist(scope_.Token(), [=, this](const Result<void>& listed) {
    if (!listed) {
      if (++read_failures_ == kMostFailedReads && !pass_->exit)
        pass_->exit = ExitReason::kEngineError;
      return finish(Retry{listed.error()});
    }
    if (context_.memory == nullptr) return ready({});
    context_.memory->Refresh(scope_.Token(), ready);
  });
}

void PassReconciler::ChooseStrategy(bool refreshed) {
  const auto& settings = context_.settings;
  const auto use = refreshed ? CurrentMemory(context_, memory_.estimates) : MemoryUse();
  pass_->uses_memory = !use.empty();
  if (context_.memory != nullptr && use.empty()) {
    const json::object cause{{"cause", context_.memory->Problem()}};
    if (settings.phase == Phase::kHottestOnly) {
      log_.Warn("no memory signal; skipping the pass", cause);
      pass_->exit = ExitReason::kNoSignal;
      return;
    }
    log_.Warn("no memory signal; falling back to phase 1", cause);
  }
  if (pass_->uses_memory && settings.phase == Phase::kHottestOnly) {
    pass_->hot = Hottest(use, settings.max_hot_nodes);
  }
  strategy_ = settings.rebalance_strategy == RebalanceStrategy::kMinimal
                  ? MakeMinimalPass(context_, log_, *pass_, memory_)
                  : MakeForceUpdatePass(context_, log_, *pass_, memory_.estimates);
}

void PassReconciler::TakeReceipts() {
  for (const auto& receipt : std::exchange(context_.board.receipts, {})) {
    if (receipt.kind == Receipt::Kind::kDone) ++pass_->summary.moved;
    if (receipt.kind == Receipt::Kind::kFailed && !context_.board.orders_cancelled) {
      ++pass_->summary.failed;
    }
    if (receipt.kind == Receipt::Kind::kRefused) {
      log_.Info("order dropped", {{"service", context_.store.NameOf(receipt.move.service)},
                                  {"reason", receipt.cause}});
    }
    strategy_->Take(receipt);
  }
}

void PassReconciler::Close() {
  const auto reason = *pass_->exit;
  history_.skipped.clear();
  for (const auto& [name, skip] : pass_->skipped) {
    context_.instruments.Skips(skip.reason).Increment();
    history_.skipped.push_back({name, std::string(Name(skip.reason)), skip.advice});
    log_.Info("skipping service",
              {{"service", name}, {"reason", Name(skip.reason)}, {"advice", skip.advice}});
  }
  // A debt that the pass could not pay stands, for a later try or the next leader.
  if (RanItsCourse(reason) || reason == ExitReason::kCancelled) {
    context_.board.workers->Clear(pass_->workers);
    for (const auto& [node, entry] : pass_->workers) context_.Wake(node);
  } else {
    const Start retry{context_.loop.Now() + context_.settings.poll_interval,
                      "REBALANCE_POLL_INTERVAL"};
    earliest_ = std::ranges::max(earliest_, retry, {}, &Start::at);
  }
  Record(reason, "rebalance complete");
}

void PassReconciler::Record(ExitReason reason, std::string_view message) {
  auto summary = *Running();
  summary.exit_reason = Name(reason);
  summary.succeeded = RanItsCourse(reason) && summary.failed == 0;
  context_.instruments.Passes(reason).Increment();
  log_.Info(message, {{"pass", summary.number},
                      {"trigger", summary.trigger},
                      {"exit_reason", summary.exit_reason},
                      {"moved", summary.moved},
                      {"failed", summary.failed},
                      {"skipped", pass_->skipped.size()},
                      {"seconds", Seconds(summary.duration)}});
  history_.passes.push_front(std::move(summary));
  if (history_.passes.size() > PassHistory::kLength) history_.passes.pop_back();
  strategy_.reset();
  pass_.reset();
}

Answer<PassNumber> PassReconciler::Request() {
  if (pass_) return Refused{Refusal::kConflict, "a pass is running"};
  Open(Trigger::kManual);
  context_.WakePass();
  return pass_->summary.number;
}

Answer<PassNumber> PassReconciler::Cancel(ExitReason reason) {
  if (!pass_) return Refused{Refusal::kConflict, "no pass is running"};
  if (!context_.board.orders_cancelled) pass_->exit = reason;
  context_.board.orders_cancelled = true;
  for (const auto& [service, order] : context_.board.orders) context_.Wake(service);
  context_.WakePass();
  return pass_->summary.number;
}

void PassReconciler::Interrupt() {
  if (pass_) Record(ExitReason::kLeadershipLost, "rebalance interrupted");
}

std::string_view PassReconciler::State() const {
  if (pass_) return "rebalancing";
  return context_.board.workers->Due() ? "stabilizing" : "idle";
}

std::string PassReconciler::WhyWaiting() const {
  if (!pass_) {
    const auto start = NextStart();
    if (!start) return "";
    const auto left = std::max(start->at - context_.loop.Now(), Duration());
    return fmt::format("a pass starts in {}, after {}",
                       FormatDuration(std::chrono::ceil<std::chrono::seconds>(left)),
                       start->held_by);
  }
  if (pass_->exit) return "";
  if (!context_.board.draining.empty()) return "the pass waits for a drain to end";
  if (pass_->awaited.empty()) return "";
  return "the pass waits for services to settle: " + FirstFew(pass_->awaited);
}

std::optional<Status::Pass> PassReconciler::Running() const {
  if (!pass_) return std::nullopt;
  auto summary = pass_->summary;
  summary.duration = context_.loop.Now() - pass_->started;
  return summary;
}

}  // namespace swarmctl::reconcilers
