/// Columns, literals, fields and changes of representation: the nodes that compute nothing.
#include <algorithm>

#include <lanefold/opaque.hpp>

#include "expressions/node.hpp"

namespace lanefold {
namespace {

class ColumnNode final : public Node {
 public:
  ColumnNode(std::size_t index, const Type& type) : Node(type, {}), index_(index) {}

  std::optional<std::size_t> column() const override { return index_; }
  Block evaluate(const Slice& slice, const std::uint64_t* /*active*/) override {
    return reader_.read(slice.input.batch.columns[index_], slice.first, slice.size);
  }
  Datum evaluate_row(const Input& input, std::size_t row) override { return input.batch.columns[index_].at(row); }

 private:
  std::size_t index_;
  BlockReader reader_;
};

/// A block of copies, made once, lets every kernel read a constant as it reads a column.
class LiteralNode final : public Node {
 public:
  LiteralNode(const Value& value, const Type& type) : Node(type, {}), holder_(type) {
    holder_.append(value);
    datum_ = holder_.view().at(0);
  }

  std::optional<Value> literal() const override { return Value(datum_); }
  Block evaluate(const Slice& slice, const std::uint64_t* /*active*/) override {
    visit_storage(type().storage(), [&]<class T>(T blank) {
      if (copied_ >= slice.size) return;
      const T value = datum_.is_null() ? blank : datum_.as<T>();
      copies_.reserve(slice.size * sizeof(T));
      void* const copies = copies_.data();
      for (std::size_t row = 0, rows = copied_ = slice.size; row < rows; ++row) store(copies, row, value);
    });
    static constexpr RowBits kNone{};
    return {&type(), copies_.data(), datum_.is_null() ? kNone.data() : nullptr};
  }
  Datum evaluate_row(const Input& /*input*/, std::size_t /*row*/) override { return datum_; }

 private:
  ColumnBuilder holder_;
  Datum datum_;
  Buffer copies_;
  std::size_t copied_ = 0;
};

class FieldNode final : public Node {
 public:
  FieldNode(const Type& type, std::vector<NodePointer> row, std::size_t index)
      : Node(type, std::move(row)), index_(index), results_(type) {}

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    const Block rows = child(0).evaluate(slice, active);
    results_.clear();
    for (std::size_t row = 0; row < slice.size; ++row)
      results_.append(has_row(active, row) ? field_of(rows.at(row)) : Datum{});
    return reader_.read(results_.view(), 0, slice.size);
  }
  Datum evaluate_row(const Input& input, std::size_t row) override {
    return field_of(child(0).evaluate_row(input, row));
  }

 private:
  Datum field_of(const Datum& row) const {
    if (row.is_null()) return {};
    const auto cell = row.as<Cell>();
    return cell.column->children[index_].at(cell.column->offset + cell.row);
  }

  std::size_t index_;
  ColumnBuilder results_;
  BlockReader reader_;
};

class PlainNode final : public Node {
 public:
  PlainNode(const Type& type, std::vector<NodePointer> opaque) : Node(type, std::move(opaque)), results_(type) {}

  Block evaluate(const Slice& slice, const std::uint64_t* active) override {
    convert(child(0).evaluate(slice, active), slice, active);
    return reader_.read(results_.view(), 0, slice.size);
  }
  Datum evaluate_row(const Input& input, std::size_t row) override {
    const Datum opaque = child(0).evaluate_row(input, row);
    if (opaque.is_null()) return {};
    const auto cell = opaque.as<Cell>();
    convert({&child(0).type(), &cell}, {input, row, 1}, nullptr);
    return results_.view().at(0);
  }

 private:
  void convert(const Block& block, const Slice& slice, const std::uint64_t* active) {
    results_.clear();
    try {
      append_as_plain(block, slice.size, active, results_);
    } catch (const RowError& error) {
      fail_in("cast", slice.input.describe(slice.first + error.position()), error.what());
    }
  }

  ColumnBuilder results_;
  BlockReader reader_;
};

}  // namespace

NodePointer make_plain(NodePointer opaque) {
  const Type type = plain_type(opaque->type()).value_or(Type());
  return std::make_unique<PlainNode>(type, only(std::move(opaque)));
}

NodePointer make_column(std::size_t index, const Type& type) { return std::make_unique<ColumnNode>(index, type); }

NodePointer make_literal(const Value& value, const Type& type) { return std::make_unique<LiteralNode>(value, type); }

NodePointer make_field(NodePointer row, std::size_t index) {
  const Type type = row->type().children[index].type;
  return std::make_unique<FieldNode>(type, only(std::move(row)), index);
}

}  // namespace lanefold
