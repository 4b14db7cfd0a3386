#include "state/request.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace swarmctl::state {
namespace {

constexpr std::array<std::string_view, 8> kCommandNames{
    "drain", "undrain", "rebalance", "cancel-rebalance", "retire", "pause", "resume", "move"};

}  // namespace

json::object EncodeRequest(const Request& request) {
  json::object record{{"command", kCommandNames.at(static_cast<std::size_t>(request.command))},
                      {"nodes", json::array(request.nodes.begin(), request.nodes.end())},
                      {"asked", request.asked},
                      {"heard", request.heard}};
  if (request.timeout) record["timeout"] = FormatDuration(*request.timeout);
  if (request.local_data) record["local_data"] = Name(*request.local_data);
  if (request.force) record["force"] = true;
  if (!request.service.empty()) record["service"] = request.service;
  if (request.pause_for) record["for"] = FormatDuration(*request.pause_for);
  if (request.withdrawn) record["withdrawn"] = true;
  if (request.detached) record["detached"] = true;
  if (request.pass != 0) record["pass"] = request.pass;
  if (request.answers) record["answers"] = *request.answers;
  return record;
}

Result<Request> DecodeRequest(const json::object& record) {
  const JsonView fields(record);
  const auto* const name = std::ranges::find(kCommandNames, fields["command"].Text());
  if (name == kCommandNames.end())
    return Error{"it has the unknown command " + Quote(fields["command"].Text())};
  Request request{.command = static_cast<Request::Command>(name - kCommandNames.begin()),
                  .nodes = fields["nodes"].Strings(),
                  .asked = fields["asked"].Integer(),
                  .withdrawn = fields["withdrawn"].Flag(),
                  .detached = fields["detached"].Flag(),
                  .heard = fields["heard"].Integer(),
                  .pass = fields["pass"].Integer(),
                  .force = fields["force"].Flag(),
                  .service = fields["service"].String()};
  if (request.OfNodes() && (request.nodes.empty() || request.nodes.size() > Request::kMostNodes))
    return Error{fmt::format("it must name 1 to {} nodes", Request::kMostNodes)};
  if (fields["timeout"]) {
    const auto timeout = ParseDuration(fields["timeout"].Text());
    if (!timeout) return timeout.error();
    if (*timeout < std::chrono::seconds(1) || *timeout > std::chrono::hours(24))
      return Error{"its timeout is not between 1s and 24h"};
    request.timeout = *timeout;
  }
  if (fields["for"]) {
    const auto span = ParseDuration(fields["for"].Text());
    if (!span || *span < std::chrono::seconds(1) || *span > std::chrono::hours(365 * 24))
      return Error{"its pause is not between 1s and a year"};
    request.pause_for = *span;
  }
  if (fields["local_data"]) {
    const auto local_data = ParseLocalData(fields["local_data"].Text());
    if (!local_data) return local_data.error();
    request.local_data = *local_data;
  }
  if (fields["answers"]) request.answers = fields["answers"].Array();
  return request;
}

}  // namespace swarmctl::state
