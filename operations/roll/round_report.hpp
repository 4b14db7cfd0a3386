#pragma once

#include "planning/round/round_plan.hpp"
#include "reconcilers/reports.hpp"

namespace swarmctl::operations {

// What `swarmctl roll` reports, as docs/reference/commands.md describes it.

struct RoundPreview {
  struct Node {
    std::int64_t step = 0;  // Nodes with the same one are out together.
    std::string id;
    std::string hostname;
    std::string role;
    std::int64_t restarts = 0;
  };
  struct LeftOut {
    std::string hostname;
    std::string reason;
  };
  struct Interruption {
    std::string service;
    std::string node;
    bool certain = false;
    std::string reason;
    std::string advice;
  };

  std::vector<Node> order;
  std::vector<LeftOut> left_out;
  std::int64_t restarts = 0;
  std::int64_t last_pass_restarts = 0;
  std::vector<Interruption> interruptions;
  std::vector<std::string> refusals;
  std::vector<std::string> notes;
};
BOOST_DESCRIBE_STRUCT(RoundPreview::Node, (), (step, id, hostname, role, restarts))
BOOST_DESCRIBE_STRUCT(RoundPreview::LeftOut, (), (hostname, reason))
BOOST_DESCRIBE_STRUCT(RoundPreview::Interruption, (), (service, node, certain, reason, advice))
BOOST_DESCRIBE_STRUCT(RoundPreview, (),
                      (order, left_out, restarts, last_pass_restarts, interruptions, refusals,
                       notes))

struct RoundResult {
  struct Node {
    std::string id;
    std::string hostname;
    std::string step;
    bool restarted = false;
    std::optional<int> exit_code;
    std::string note;
    std::string state;
  };

  std::string status;  // "completed", "stopped", "failed" or "cancelled".
  std::string error;
  std::vector<Node> nodes;
  std::vector<std::string> warnings;
  std::optional<reconcilers::Status::Pass> pass;  // The last one.
  bool rebuilt = false;                           // It cannot be resumed.
};
BOOST_DESCRIBE_STRUCT(RoundResult::Node, (),
                      (id, hostname, step, restarted, exit_code, note, state))
inline auto FieldRules(const RoundResult::Node& /*any*/) {
  return std::tuple{Field{&RoundResult::Node::exit_code, FieldForm::kOrNull}};
}
BOOST_DESCRIBE_STRUCT(RoundResult, (), (status, error, nodes, warnings, pass))
inline auto FieldRules(const RoundResult& /*any*/) {
  return std::tuple{Field{&RoundResult::pass, FieldForm::kOrNull}};
}

RoundPreview PreviewOf(const state::Store& store, const state::Round& round,
                       const planning::RoundPlan& plan);
// `nodes` is null if they could not be listed.
RoundResult ResultOf(const state::Round& round, const state::Store* nodes);

}  // namespace swarmctl::operations
