/// CASE and COALESCE. A branch is evaluated only on the rows that take it.
#include <algorithm>

#include "expressions/node.hpp"

namespace lanefold {
namespace {

class ChoiceNode : public Node {
 public:
  using Node::Node;

 protected:
  void begin(const Slice& slice, const std::uint64_t* active) {
    rows_ = slice.size;
    values_ = nullptr;
    validity_.fill(0);
    for (std::size_t word = 0; word < words_for(rows_); ++word) remaining_[word] = word_of(active, word, rows_);
  }
  const std::uint64_t* remaining() const { return remaining_.data(); }

  /// Settles those of the remaining rows that are `taken`.
  void take(const Block& branch, const std::uint64_t* taken) {
    RowBits chosen{};
    for (std::size_t word = 0; word < words_for(rows_); ++word) {
      const std::uint64_t settled = remaining_[word] & word_of(taken, word, rows_);
      remaining_[word] &= ~settled;
      validity_[word] |= chosen[word] = settled & word_of(branch.validity, word, rows_);
    }
    if (!any_row(chosen.data(), rows_)) return;
    // Until a second branch gives a value, the first one's block serves as it is.
    if (values_ == nullptr) return static_cast<void>(values_ = branch.values);
    const std::size_t bytes = width(type().storage());
    merged_.reserve(rows_ * bytes);
    if (values_ != merged_.data()) values_ = std::memcpy(merged_.data(), values_, rows_ * bytes);
    visit_width(bytes, [&, to = merged_.data(), from = branch.values]<class T>(T) {
      for_each_row(chosen.data(), rows_, [&](std::size_t row) { store(to, row, load<T>(from, row)); });
    });
  }
  Block result() const {
    static constexpr std::array<Int128, kBlockRows> kBlank{};
    return {&type(), values_ == nullptr ? kBlank.data() : values_,
            all_rows(validity_.data(), rows_) ? nullptr : validity_.data()};
  }

 private:
  std::size_t rows_ = 0;
  const void* values_ = nullptr;
  Buffer merged_;
  RowBits validity_{};
  RowBits remaining_{};
};

class CaseNode final : public ChoiceNode {
 public:
  using ChoiceNode::ChoiceNode;

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    begin(slice, active);
    for (std::size_t i = 0; i < child_count() && any_row(remaining(), slice.size); i += 2) {
      const bool otherwise = i + 1 == child_count();
      RowBits matches;
      const std::uint64_t* taken =
          otherwise ? remaining()
                    : rows_where(child(i).evaluate(slice, remaining()), true, remaining(), slice.size, matches);
      if (any_row(taken, slice.size)) take(child(otherwise ? i : i + 1).evaluate(slice, taken), taken);
    }
    return result();
  }

  Datum evaluate_row(const Input& input, std::size_t row) override {
    for (std::size_t i = 0; i + 1 < child_count(); i += 2) {
      if (is_true(child(i).evaluate_row(input, row))) return child(i + 1).evaluate_row(input, row);
    }
    return child(child_count() - 1).evaluate_row(input, row);
  }
};

class CoalesceNode final : public ChoiceNode {
 public:
  using ChoiceNode::ChoiceNode;

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    begin(slice, active);
    for (std::size_t i = 0; i < child_count() && any_row(remaining(), slice.size); ++i) {
      const Block operand = child(i).evaluate(slice, remaining());
      if (i == 0 && operand.validity == nullptr) return operand;
      take(operand, operand.validity);
    }
    return result();
  }

  Datum evaluate_row(const Input& input, std::size_t row) override {
    Datum first;
    for (std::size_t i = 0; i < child_count() && first.is_null(); ++i) first = child(i).evaluate_row(input, row);
    return first;
  }
};

}  // namespace

NodePointer make_case(std::vector<NodePointer> conditions_and_results) {
  const Type type = conditions_and_results.back()->type();
  return std::make_unique<CaseNode>(type, std::move(conditions_and_results));
}

NodePointer make_coalesce(std::vector<NodePointer> operands) {
  const Type type = operands.back()->type();
  return std::make_unique<CoalesceNode>(type, std::move(operands));
}

}  // namespace lanefold
