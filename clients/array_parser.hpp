#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "base/json.hpp"

namespace swarmctl::clients {

// Parses a JSON array of objects from pieces cut anywhere, holding one element at a time.
class ArrayParser {
 public:
  static constexpr std::size_t kLargestElement = 16UL << 20U;

  // The view is valid only during the call. An error ends the parse.
  using Visitor = std::function<Result<void>(JsonView)>;

  explicit ArrayParser(Visitor visit);
  ~ArrayParser();

  void Write(std::string_view piece);
  // The first error met, if any; also fails if the array has not ended.
  Result<void> Finish() const;

 private:
  enum class Expect { kOpen, kFirst, kElement, kInside, kComma, kNothing };
  struct Element;

  void Punctuate(std::string_view& piece);
  void Continue(std::string_view& piece);

  Visitor visit_;
  std::unique_ptr<Element> element_;
  Expect expect_ = Expect::kOpen;
  Result<void> result_;
};

}  // namespace swarmctl::clients
