#pragma once

#include <fmt/core.h>
#include <algorithm>
#include <stdexcept>

#include "test/support/swarm/api.hpp"

// What the parts of the simulated Engine answer with.
namespace swarmctl::test {

inline clients::HttpResponse Found(std::string body) {
  return {.status = 200, .body = std::move(body)};
}

inline clients::HttpResponse Created(std::string_view id) {
  return {.status = 201, .body = fmt::format(R"({{"ID":"{}"}})", id)};
}

inline clients::HttpResponse Missing(std::string_view kind, std::string_view name) {
  return ApiError(404, fmt::format("{} {} not found", kind, name));
}

inline clients::HttpResponse OutOfSequence() {
  return ApiError(500, "rpc error: code = Unknown desc = update out of sequence");
}

class ListReply {
 public:
  explicit ListReply(const ApiRequest& request) {
    const auto filters = request.query.find("filters");
    if (filters != request.query.end()) filters_ = ParseJson(filters->second).value();
  }

  const json::object& Filter(std::string_view key) const {
    return JsonView(filters_)[key].Object();
  }
  bool Admits(std::string_view key, std::string_view value, std::string_view alias = {}) const {
    const auto& any_of = Filter(key);
    return any_of.empty() || any_of.contains(value) || any_of.contains(alias);
  }
  // Unlike the other filters, an object must meet every one of these: "NAME" or "NAME=VALUE".
  bool AdmitsLabelsOf(JsonView spec) const {
    return std::ranges::all_of(Filter("label"), [&](const auto& filter) {
      const std::string_view text = filter.key();
      const auto sign = text.find('=');
      const auto label = spec["Labels"][text.substr(0, sign)];
      return label && (sign == std::string_view::npos || label.Text() == text.substr(sign + 1));
    });
  }
  void Add(const std::string& item) { text_.append(text_.size() > 1 ? "," : "").append(item); }

  // A filter that is not simulated must not pass for one that matched everything.
  clients::HttpResponse Finish(std::initializer_list<std::string_view> known) {
    for (const auto& filter : JsonView(filters_).Object()) {
      if (std::ranges::count(known, std::string_view(filter.key())) == 0) {
        throw std::logic_error("the simulation has no filter " + std::string(filter.key()));
      }
    }
    return Found(std::move(text_ += "]\n"));
  }

 private:
  json::value filters_;
  std::string text_ = "[";
};

}  // namespace swarmctl::test
