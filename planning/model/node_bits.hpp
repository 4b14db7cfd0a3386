#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <iterator>
#include <vector>

namespace swarmctl::planning {

// A node's position in a model. It follows name order, so comparing two breaks a tie by name.
using NodeIndex = std::uint32_t;

// A set of a model's nodes, one bit for each. Planners look for a node for every task, and this
// lets them pass over 64 unsuitable nodes at a time.
class NodeBits {
 public:
  // Goes through the nodes that two sets have in common, in order.
  class Common {
   public:
    Common(const NodeBits& one, const NodeBits& other) : one_(&one.words_), other_(&other.words_) {
      SkipEmptyWords();
    }

    // NOLINTBEGIN(readability-identifier-naming): a range-based for needs these names.
    Common begin() const { return *this; }
    static std::default_sentinel_t end() { return {}; }
    // NOLINTEND(readability-identifier-naming)

    NodeIndex operator*() const {
      return static_cast<NodeIndex>((next_word_ - 1) * kWordBits + std::countr_zero(bits_));
    }
    void operator++() {
      bits_ &= bits_ - 1;
      SkipEmptyWords();
    }
    bool operator==(std::default_sentinel_t /*end*/) const { return bits_ == 0; }

   private:
    void SkipEmptyWords() {
      for (; bits_ == 0 && next_word_ < one_->size(); ++next_word_)
        bits_ = (*one_)[next_word_] & (*other_)[next_word_];
    }

    const std::vector<std::uint64_t>* one_;
    const std::vector<std::uint64_t>* other_;
    std::size_t next_word_ = 0;
    std::uint64_t bits_ = 0;
  };

  // Empty. Sets that are combined must be for the same number of nodes.
  explicit NodeBits(std::size_t nodes) : words_((nodes + kWordBits - 1) / kWordBits) {}

  bool Contains(NodeIndex node) const { return (words_[node / kWordBits] & BitOf(node)) != 0; }
  void Insert(NodeIndex node) { words_[node / kWordBits] |= BitOf(node); }
  void Erase(NodeIndex node) { words_[node / kWordBits] &= ~BitOf(node); }
  bool Empty() const {
    return std::ranges::all_of(words_, [](auto word) { return word == 0; });
  }
  std::size_t Count() const {
    std::size_t count = 0;
    for (const auto word : words_) count += std::popcount(word);
    return count;
  }

  // The sets must outlive the loop.
  Common Each() const { return {*this, *this}; }
  Common EachIn(const NodeBits& other) const { return {*this, other}; }

  friend NodeBits operator&(NodeBits one, const NodeBits& other) {
    for (std::size_t i = 0; i < one.words_.size(); ++i) one.words_[i] &= other.words_[i];
    return one;
  }
  friend NodeBits operator-(NodeBits one, const NodeBits& other) {
    for (std::size_t i = 0; i < one.words_.size(); ++i) one.words_[i] &= ~other.words_[i];
    return one;
  }

 private:
  static constexpr std::size_t kWordBits = 64;
  static std::uint64_t BitOf(NodeIndex node) { return std::uint64_t{1} << (node % kWordBits); }

  std::vector<std::uint64_t> words_;
};

}  // namespace swarmctl::planning
