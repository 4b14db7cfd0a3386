#include "clients/array_parser.hpp"

#include <fmt/core.h>
#include <array>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/stream_parser.hpp>

namespace swarmctl::clients {

// A typical element fits in the buffer, so parsing it allocates nothing.
struct ArrayParser::Element {
  Element() : arena(buffer.data(), buffer.size()), parser({}, {.max_depth = kDeepestJson}) {}

  std::array<unsigned char, 64UL << 10U> buffer;
  json::monotonic_resource arena;
  json::stream_parser parser;
  std::size_t bytes = 0;
};

ArrayParser::ArrayParser(Visitor visit)
    : visit_(std::move(visit)), element_(std::make_unique<Element>()) {}

ArrayParser::~ArrayParser() = default;

void ArrayParser::Write(std::string_view piece) {
  while (result_ && !piece.empty()) {
    if (expect_ == Expect::kInside) {
      Continue(piece);
    } else {
      Punctuate(piece);
    }
  }
}

void ArrayParser::Punctuate(std::string_view& piece) {
  const char next = piece.front();
  if (next == '{' && (expect_ == Expect::kFirst || expect_ == Expect::kElement)) {
    element_->parser.reset(&element_->arena);
    element_->arena.release();
    element_->bytes = 0;
    expect_ = Expect::kInside;
    return;
  }
  piece.remove_prefix(1);
  if (next == '[' && expect_ == Expect::kOpen) {
    expect_ = Expect::kFirst;
  } else if (next == ',' && expect_ == Expect::kComma) {
    expect_ = Expect::kElement;
  } else if (next == ']' && (expect_ == Expect::kFirst || expect_ == Expect::kComma)) {
    expect_ = Expect::kNothing;
  } else if (next != ' ' && next != '\n' && next != '\r' && next != '\t') {
    result_ = Error{"the reply is not a JSON list of objects"};
  }
}

void ArrayParser::Continue(std::string_view& piece) {
  json::error_code error;
  const auto taken = element_->parser.write_some(piece.data(), piece.size(), error);
  piece.remove_prefix(taken);
  element_->bytes += taken;
  if (error) {
    result_ = Error{"the reply is not valid JSON: " + error.message()};
  } else if (element_->bytes > kLargestElement) {
    result_ = Error{fmt::format("one object in the reply is over {} bytes", kLargestElement)};
  } else if (element_->parser.done()) {
    result_ = visit_(JsonView(element_->parser.release()));
    expect_ = Expect::kComma;
  }
}

Result<void> ArrayParser::Finish() const {
  if (result_ && expect_ != Expect::kNothing) return Error{"the reply ended early"};
  return result_;
}

}  // namespace swarmctl::clients
