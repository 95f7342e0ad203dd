/// Bound expressions. Each kind of node evaluates a block at a time and, for the row engine, a row at a time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <lanefold/batch.hpp>
#include <lanefold/builder.hpp>
#include <lanefold/catalog.hpp>
#include <lanefold/lookahead.hpp>

namespace lanefold {

/// A batch, and where it lies in an operator's input.
struct Input {
  const Batch& batch;
  std::uint64_t rows_before = 0;
  const std::uint32_t* origins = nullptr;  ///< If the batch was picked from a larger one: each row's place there.
  bool is_read_whole = false;              ///< Each expression will be evaluated on every block, in order.
  Lookahead* ahead = nullptr;              ///< For the loops of calls to step.

  std::size_t origin(std::size_t row) const { return origins == nullptr ? row : origins[row]; }
  /// Names a row for a message, counting from 1.
  std::string describe(std::size_t row) const { return "row " + std::to_string(rows_before + origin(row) + 1); }
};

/// One block of an input.
struct Slice {
  const Input& input;
  std::size_t first;
  std::size_t size;
};

template <class Visit>
void for_each_slice(const Input& input, Visit visit) {
  for (std::size_t first = 0; first < input.batch.size; first += kBlockRows) {
    visit(Slice{input, first, std::min(kBlockRows, input.batch.size - first)});
  }
}

/// "f failed at row 3: cause"
[[noreturn]] void fail_in(const std::string& function, const std::string& where, const std::string& cause);
/// Calls a kernel's `close`, naming the function if it fails.
void close_function(Kernel& kernel, const std::string& function);
/// "  f(INT) -> INT on highway, avx2"
std::string explain_call(const Resolution& call, const Kernel& kernel);

class Node;
using NodePointer = std::unique_ptr<Node>;

class Node {
 public:
  Node(Type type, std::vector<NodePointer> children) : type_(std::move(type)), children_(std::move(children)) {}
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  virtual ~Node() = default;

  const Type& type() const { return type_; }
  virtual std::optional<Value> literal() const { return std::nullopt; }
  /// The input column that this node simply is.
  virtual std::optional<std::size_t> column() const { return std::nullopt; }

  /// Only `active` rows can raise, and only their results count. The block lasts until the next call.
  virtual Block evaluate(const Slice& slice, const std::uint64_t* active) = 0;
  virtual void evaluate_into(const Slice& slice, ColumnBuilder& out) {
    out.append_block(evaluate(slice, nullptr), slice.size);
  }
  virtual Datum evaluate_row(const Input& input, std::size_t row) = 0;

  virtual void close();
  /// Adds a line for each call.
  virtual void explain(std::string& text) const;
  /// The input columns that this node is simply the ROW of, if it is.
  virtual std::vector<std::size_t> field_columns() const { return {}; }

 protected:
  Node& child(std::size_t index) const { return *children_[index]; }
  std::size_t child_count() const { return children_.size(); }

 private:
  Type type_;
  std::vector<NodePointer> children_;
};

inline std::vector<NodePointer> only(NodePointer node) {
  std::vector<NodePointer> nodes;
  nodes.push_back(std::move(node));
  return nodes;
}

/// Nodes that are evaluated together, such as a call's arguments.
class NodeList {
 public:
  NodeList() = default;
  explicit NodeList(std::vector<NodePointer> nodes)
      : nodes_(std::move(nodes)), blocks_(nodes_.size()), data_(nodes_.size()) {
    for (const NodePointer& node : nodes_) columns_.push_back(node->column().value_or(kComputed));
  }

  std::size_t size() const { return nodes_.size(); }
  Node& operator[](std::size_t index) const { return *nodes_[index]; }

  std::span<const Block> evaluate(const Slice& slice, const std::uint64_t* active) {
    for (std::size_t i = 0; i < size(); ++i) blocks_[i] = nodes_[i]->evaluate(slice, active);
    return blocks_;
  }
  [[gnu::always_inline]] std::span<const Datum> evaluate_row(const Input& input, std::size_t row) {
    Datum* out = data_.data();
    for (const std::size_t column : columns_) {
      // Built in place, since copying a result that was only just written is slow.
      if (column != kComputed) {
        new (out) Datum(input.batch.columns[column].at(row));
      } else {
        new (out) Datum(nodes_[static_cast<std::size_t>(out - data_.data())]->evaluate_row(input, row));
      }
      ++out;
    }
    return data_;
  }
  void close() {
    for (const NodePointer& node : nodes_) node->close();
  }
  void explain(std::string& text) const {
    for (const NodePointer& node : nodes_) node->explain(text);
  }

 private:
  static constexpr std::size_t kComputed = -1;

  std::vector<NodePointer> nodes_;
  std::vector<std::size_t> columns_;  ///< The input column that each node is, which saves the row engine a call.
  std::vector<Block> blocks_;
  std::vector<Datum> data_;
};

/// The `active` rows in which a BOOLEAN block is `wanted`. NULL is neither true nor false.
const std::uint64_t* rows_where(const Block& condition, bool wanted, const std::uint64_t* active, std::size_t rows,
                                RowBits& out);

inline bool is_true(const Datum& condition) { return !condition.is_null() && condition.as<bool>(); }

NodePointer make_column(std::size_t index, const Type& type);
NodePointer make_literal(const Value& value, const Type& type);
NodePointer make_field(NodePointer row, std::size_t index);
/// For a value whose type has a `plain_type`.
NodePointer make_plain(NodePointer opaque);
NodePointer make_call(const Resolution& call, std::vector<NodePointer> arguments);
NodePointer make_not(NodePointer operand);
NodePointer make_is_null(NodePointer operand);
/// AND is decided by a false operand, and OR by a true one.
NodePointer make_connective(bool decided_by, std::vector<NodePointer> operands);
NodePointer make_case(std::vector<NodePointer> conditions_and_results);
NodePointer make_coalesce(std::vector<NodePointer> operands);
/// Evaluates a deterministic function of one column once for each entry, when that column is a small dictionary.
NodePointer make_dictionary_shortcut(NodePointer function, std::size_t column);

}  // namespace lanefold
