#include "state/copy_job.hpp"

#include <array>

#include "state/labels.hpp"

namespace swarmctl::state {

std::span<const std::string_view> EnumNames(CopyJob::Role /*role*/) {
  static constexpr std::array<std::string_view, 6> kNames{"send",      "receive", "finish",
                                                          "set-aside", "discard", "prune"};
  return kNames;
}

static auto& EnumNames(CopyReport::Phase /*any*/) {
  static constexpr std::array<std::string_view, 6> kNames{"starting",  "copying", "ready",
                                                          "last-pass", "done",    "failed"};
  return kNames;
}

BOOST_DESCRIBE_STRUCT(CopyJob, (), (role, id, places, peer, limit, order))
static auto FieldRules(const CopyJob& /*any*/) {
  return std::tuple{Field{&CopyJob::role, FieldForm::kRequired}};
}

BOOST_DESCRIBE_STRUCT(CopyReport, (),
                      (phase, error, files, bytes, bytes_done, rate, passes, first_pass, last_pass,
                       order))
static auto FieldRules(const CopyReport& /*any*/) {
  return std::tuple{Field{&CopyReport::phase, FieldForm::kRequired}};
}

std::string EncodeCopyJob(const CopyJob& job) { return SealRecord(Encode(job)); }

Result<CopyJob> DecodeCopyJob(std::string_view text) {
  auto job = OpenAs<CopyJob>("job", text);
  if (!job) return job;
  // The ID becomes a part of a folder's name.
  if (job->id.empty() || job->id.size() > 32 ||
      job->id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") != std::string::npos)
    return Error{"the job has no valid \"id\""};
  if (job->places.empty()) return Error{"the job has no \"places\""};
  return job;
}

std::string EncodeCopyReport(const CopyReport& report) { return SealRecord(Encode(report)); }

Result<CopyReport> DecodeCopyReport(std::string_view text) {
  return OpenAs<CopyReport>("report", text);
}

}  // namespace swarmctl::state
