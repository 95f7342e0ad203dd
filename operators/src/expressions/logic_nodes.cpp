/// Three-valued logic. An operand is evaluated only on the rows that those before it left undecided.
#include "expressions/node.hpp"

namespace lanefold {
namespace {

class BooleanNode : public Node {
 public:
  explicit BooleanNode(std::vector<NodePointer> operands) : Node(TypeId::Boolean, std::move(operands)) {}

 protected:
  Block block_of(const RowBits& values, const std::uint64_t* validity, std::size_t rows) {
    unpack_bits(values.data(), rows, bytes_.data());
    return {&type(), bytes_.data(), all_rows(validity, rows) ? nullptr : validity};
  }

 private:
  std::array<std::uint8_t, kBlockRows> bytes_{};
};

class NotNode final : public BooleanNode {
 public:
  using BooleanNode::BooleanNode;

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    const Block operand = child(0).evaluate(slice, active);
    RowBits values{};
    rows_where(operand, false, nullptr, slice.size, values);
    return block_of(values, operand.validity, slice.size);
  }
  Datum evaluate_row(const Input& input, std::size_t row) override {
    const Datum operand = child(0).evaluate_row(input, row);
    return operand.is_null() ? operand : Datum(type(), !operand.as<bool>());
  }
};

class IsNullNode final : public BooleanNode {
 public:
  using BooleanNode::BooleanNode;

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    const Block operand = child(0).evaluate(slice, active);
    RowBits values{};
    for (std::size_t word = 0; word < words_for(slice.size); ++word)
      values[word] = ~word_of(operand.validity, word, slice.size);
    return block_of(values, nullptr, slice.size);
  }
  Datum evaluate_row(const Input& input, std::size_t row) override {
    return {type(), child(0).evaluate_row(input, row).is_null()};
  }
};

class ConnectiveNode final : public BooleanNode {
 public:
  ConnectiveNode(bool decided_by, std::vector<NodePointer> operands)
      : BooleanNode(std::move(operands)), decided_by_(decided_by) {}

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    const std::size_t words = words_for(slice.size);
    RowBits undecided{};
    RowBits has_null{};
    for (std::size_t word = 0; word < words; ++word) undecided[word] = word_of(active, word, slice.size);
    for (std::size_t i = 0; i < child_count() && any_row(undecided.data(), slice.size); ++i) {
      const Block operand = child(i).evaluate(slice, undecided.data());
      RowBits decided;
      rows_where(operand, decided_by_, nullptr, slice.size, decided);
      for (std::size_t word = 0; word < words; ++word) {
        undecided[word] &= ~decided[word];
        has_null[word] |= ~word_of(operand.validity, word, slice.size);
      }
    }
    RowBits values{};
    for (std::size_t word = 0; word < words; ++word) {
      values[word] = decided_by_ ? ~undecided[word] : undecided[word];
      validity_[word] = ~(undecided[word] & has_null[word]);
    }
    return block_of(values, validity_.data(), slice.size);
  }

  Datum evaluate_row(const Input& input, std::size_t row) override {
    bool has_null = false;
    for (std::size_t i = 0; i < child_count(); ++i) {
      const Datum operand = child(i).evaluate_row(input, row);
      if (!operand.is_null() && operand.as<bool>() == decided_by_) return operand;
      has_null = has_null || operand.is_null();
    }
    return has_null ? Datum{} : Datum(type(), !decided_by_);
  }

 private:
  bool decided_by_;
  RowBits validity_{};
};

}  // namespace

NodePointer make_not(NodePointer operand) { return std::make_unique<NotNode>(only(std::move(operand))); }

NodePointer make_is_null(NodePointer operand) { return std::make_unique<IsNullNode>(only(std::move(operand))); }

NodePointer make_connective(bool decided_by, std::vector<NodePointer> operands) {
  return std::make_unique<ConnectiveNode>(decided_by, std::move(operands));
}

}  // namespace lanefold
